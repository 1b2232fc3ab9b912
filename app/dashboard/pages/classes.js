// Making a class from a pasted list, changing it and deleting it.

import { actionButton, done, form, outcome, segment, submitButton, warning } from "../actions.js";
import { get, inCourse, post, request } from "../api.js";
import { ofThisCourse } from "../courses.js";
import { fill, h } from "../dom.js";
import { count, counted, naturally } from "../format.js";
import { live } from "../live.js";
import { address, card, field, nothing, select, table } from "../parts.js";
import { managePage } from "./manage.js";

const [MAX_MEMBERS, NAMED, PAUSE_MS] = [1000, 10, 300];
const path = (id) => `groups/${segment(id)}`;
const some = (ids) => ids.slice(0, NAMED).join(", ") + (ids.length > NAMED ? ` and ${count(ids.length - NAMED)} more` : "");

/** Unsaved edits. They outlast a visit to another page, but not a sign-out. */
const draft = {
  place: () => ofThisCourse("class draft"),
  get: () => JSON.parse(sessionStorage.getItem(draft.place())),
  set: (edits) => sessionStorage.setItem(draft.place(), JSON.stringify(edits)),
};
addEventListener("beforeunload", (event) => draft.get() && event.preventDefault());

export function classesPage(_, { signal }) {
  const list = live({ signal, load: () => get("groups"), draw });
  const [editing, result] = [h("div"), outcome()];
  let edited;

  function show(group) {
    edited = group?.group_id;
    fill(editing, editor(group, list.reload, () => open()));
  }

  function open(group) {
    if (draft.get() && !confirm("Discard your unsaved changes to the class?")) return;
    draft.set(null);
    show(group);
    editing.querySelector(group ? "textarea" : "input").focus();
  }

  const remove = (id) => confirm(`Delete the class ${id}? Its learners and their answers stay, but its teachers' keys lose it for good.`) && result.run(async () => {
    await request("DELETE", inCourse(path(id)));
    await list.reload();
    if (edited === id) draft.set(null);
    if (edited === id) open();
    else list.querySelector("[tabindex]")?.focus();
    return done(`Deleted ${id}.`);
  });

  const row = ({ group_id: id, title, learners }) => [
    [h("a", { href: address("class", { group: id }), dir: "auto" }, id), title && h("small", { class: "quiet" }, "Follows the LMS, whose next roster replaces any edit")],
    count(learners),
    h("div", { class: "controls row-actions" },
      h("a", { href: address("keys", { group: id }), "aria-label": `Teacher's key: ${id}` }, "Teacher's key"),
      actionButton("Edit", () => result.run(async () => open(await get(path(id)))), { "aria-label": `Edit: ${id}`, "data-key": `edit ${id}` }),
      actionButton("Delete", () => remove(id), { "aria-label": `Delete: ${id}`, "data-key": `delete ${id}` })),
  ];

  function draw({ groups }) {
    const rows = groups.toSorted((a, b) => naturally(a.group_id, b.group_id)).map(row);
    return card("This course's classes", null, rows.length ? table("Classes", { Class: "", Learners: "number", Actions: "end" }, rows) : nothing("None yet."));
  }

  show(draft.get()?.group);
  return managePage("classes", "A teacher's key sees only the learners of its classes.", editing, result, list);
}

/** For a new class, or for `group`. */
function editor(group, saved, close) {
  const unsaved = draft.get();
  let [listed, chosen, timer] = [unsaved?.listed ?? group?.learner_ids ?? [], unsaved?.chosen];
  let stored = group?.learner_ids.join("\n") ?? "";
  const name = h("input", { required: true, maxlength: 512, value: unsaved?.name ?? group?.group_id, readonly: Boolean(group), placeholder: "7b", oninput: keep });
  const members = h("textarea", { rows: 7, required: !group, spellcheck: "false", oninput: changed }, unsaved?.text ?? stored);
  const [choice, shown, filling] = [h("div"), h("div", { class: "stack preview" }), outcome()];

  function keep() {
    const edits = { group, name: name.value, text: members.value, listed, chosen };
    draft.set(members.value === stored ? null : edits);
  }

  function changed() {
    chosen = undefined;
    keep();
    clearTimeout(timer);
    timer = setTimeout(preview, PAUSE_MS);
  }

  function choose({ target }) {
    chosen = target.value || undefined;
    keep();
    preview();
  }

  /** Pairs of an id and a name. The list is shown as it was understood, unless it has changed since. */
  async function read() {
    const [text, asked] = [members.value, chosen];
    const { learners, choices, ids, left_out } = await post("admin/class-list", { text, members: listed, ids: asked });
    const places = Object.entries(choices);
    if (text === members.value && asked === chosen) {
      if (!asked || !choice.hasChildNodes()) fill(choice, places.length > 0 && field("The ids are in", select({ onchange: choose }, [["", "Choose…"], ...places], ids)));
      fill(shown,
        learners.length > 0 && h("small", { class: "quiet" }, `${counted(learners.length, "learner")}: ${some(learners.map(([id, own]) => (own ? `${id} (${own})` : id)))}`),
        left_out.length > 0 && h("small", { class: "quiet" }, `Left out: ${some(left_out.map((line) => `“${line}”`))}`));
    }
    if (places.length && !ids) throw new Error("This list can be read in several ways. Choose where its ids are.");
    return learners;
  }

  function preview() {
    const text = members.value;
    if (!text) [choice, shown].forEach((part) => fill(part));
    else read().catch((error) => text === members.value && fill(shown, h("small", {}, error.message)));
  }

  const everyone = () => filling.run(async () => {
    const { learners, next_cursor } = await get("learners", { limit: MAX_MEMBERS });
    if (next_cursor) throw new Error(`This course has more learners than the ${count(MAX_MEMBERS)} that a class may have.`);
    const answering = learners.filter(({ interactions }) => interactions);
    if (!answering.length) throw new Error("Nobody has answered yet.");
    const present = new Set((await read()).map(([id]) => id));
    const added = answering.map(({ learner_id }) => learner_id).filter((id) => !present.has(id));
    listed = [...new Set([...listed, ...added])];
    members.value = [members.value.trimEnd(), ...added].filter(Boolean).join("\n");
    keep();
    preview();
  });

  async function save() {
    const [id, text, people] = [group?.group_id ?? name.value.trim().normalize(), members.value, await read()];
    const learner_ids = people.map(([learner_id]) => learner_id);
    const names = people.filter(([, own]) => own).map(([learner_id, own]) => ({ learner_id, name: own }));
    if (!id) throw new Error("Give the class a name.");
    if (learner_ids.length > MAX_MEMBERS) throw new Error(`A class may have ${count(MAX_MEMBERS)} learners, and the list has ${count(learner_ids.length)}.`);
    if (!group && (await get("groups")).groups.some(({ group_id }) => group_id === id)) throw new Error(`There is a class ${id} already. Choose another name, or edit that one.`);
    await request("PUT", inCourse(path(id)), { learner_ids });
    if (names.length) await request("PUT", inCourse("learners"), names);
    if (group) stored = text;
    else name.value = members.value = "";
    keep();
    preview();
    saved();
    const { learners } = await get("learners", { group: id, limit: MAX_MEMBERS });
    const unknown = learners.filter(({ interactions }) => !interactions).map(({ learner_id }) => learner_id);
    return [
      done(`Saved ${id}, with ${counted(learners.length, "learner")}${names.length ? ` and ${counted(names.length, "name")}` : ""}. `, h("a", { href: address("keys", { group: id }) }, "Make its teacher's key"), "."),
      unknown.length > 0 && warning(`No answers yet from ${some(unknown)}. If they have answered, check the spelling, capitals included.`),
    ];
  }

  preview();
  return card(group ? "Edit a class" : "New class", null, form(save,
    field("Name", name),
    field("Learners", members, "One id a line, as in the answers: Moodle's are email addresses. Rows of a spreadsheet and a mail's recipients work too, and give names."),
    choice, shown, filling,
    h("div", { class: "controls" },
      submitButton(group ? "Save the class" : "Make the class"), actionButton("Add everyone who has answered", everyone), group && actionButton("Close", close))));
}
