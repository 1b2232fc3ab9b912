// What the pages about a class share: its name in the address, the way back, and downloads.

import { outcome } from "./actions.js";
import { file } from "./api.js";
import { fill, h } from "./dom.js";
import { count, naturally } from "./format.js";
import { address, button, classView, field, select } from "./parts.js";

export const GONE = "This class has been deleted, or is no longer yours.";

export const classNames = ({ groups }) => groups.map(({ group_id }) => group_id).sort(naturally);

/** An LMS's class goes by its title, unless another has that too. */
export function classTitle({ groups }, id) {
  const title = groups.find(({ group_id }) => group_id === id)?.title;
  return title && groups.filter((each) => (each.title ?? each.group_id) === title).length === 1 ? title : id;
}

export const everyone = ({ limited }) => (limited ? "All my classes" : "All learners");

/** Changes the address, and not the page. */
export const remember = (page, values) => history.replaceState(history.state, "", address(page, values));

/** `onchoice` gets the class as the address has it. */
export function classChoice(session, chosen = "", onchoice) {
  const names = classNames(session);
  if (chosen && !names.includes(chosen)) names.push(chosen);
  const onchange = ({ target: { value } }) => onchoice({ group: value, all: value ? null : 1, page: null, search: null, everyone: null });
  return names.length > 0 && field("Class",
    select({ onchange, "data-key": "class" }, [...names.map((name) => [name, classTitle(session, name)]), ["", everyone(session)]], chosen));
}

export function backToClass(session) {
  const view = classView();
  const values = { ...view, all: view.group ? null : 1 };
  return h("a", { class: "back", href: address("class", values) }, `← ${view.search ? `Search for “${view.search}”` : classTitle(session, view.group) ?? everyone(session)}`);
}

/** The heading of a page about a skill or a question, with its class. `onchange` follows a choice. */
export function scope(page, id, session, onchange) {
  const back = h("div", {}, backToClass(session));
  const choice = classChoice(session, classView().group, (chosen) => {
    remember(page, { id, ...classView(), ...chosen });
    fill(back, backToClass(session));
    onchange();
  });
  return { back, choice };
}

export const sampleNote = ({ learners, counted }) => counted < learners &&
  h("p", { class: "note" }, `The figures below are of a random sample: ${count(counted)} of ${count(learners)} learners.`);

export function downloadButton(label, path, values, name) {
  const state = outcome(`The download of ${name}.csv failed.`);

  const save = () => state.run(async () => {
    fill(state, h("small", { class: "quiet" }, "Preparing the file…"));
    const href = URL.createObjectURL(await file(path, { format: "csv", ...values }));
    h("a", { href, download: `${name}.csv` }).click();
    URL.revokeObjectURL(href);
  });

  return h("div", {}, button(label, save), state);
}
