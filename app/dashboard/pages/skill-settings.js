// A skill's prerequisites and threshold. They are read once, so no refresh undoes an edit.

import { done, form, submitButton } from "../actions.js";
import { get, inCourse, request } from "../api.js";
import { fill, h } from "../dom.js";
import { naturally } from "../format.js";
import { live } from "../live.js";
import { UNTAGGED, address, button, card, classView, field, linkTo, select } from "../parts.js";
import { renameForm } from "./skill-rename.js";

const DEFAULT_THRESHOLD = 0.8;

const inPercent = (share) => Number((share * 100).toPrecision(12));
const links = (names, place) => (names.length ? names.map((name, n) => [n > 0 && " · ", linkTo("skill", name, place)]) : "none");

export function skillSettings(id, { signal, role }, saved) {
  function draw({ skills }) {
    const own = skills.find(({ skill }) => skill === id);
    if (!own) return null;
    const later = skills.filter(({ prerequisites }) => prerequisites.includes(id)).map(({ skill }) => skill);
    const others = skills.map(({ skill }) => skill).filter((name) => name !== id).sort(naturally);
    const settings = card("Prerequisites and threshold", `They hold for the whole course.${role === "read" ? " Changing them needs a write key." : ""}`,
      role === "read"
        ? [h("p", {}, "Prerequisites: ", links(own.prerequisites, "before")), h("p", {}, `Mastered from ${inPercent(own.threshold ?? DEFAULT_THRESHOLD)}%.`)]
        : editor(own, others, saved),
      later.length > 0 && h("p", { class: "quiet remark after" }, "It is a prerequisite of ", links(later, "after"), "."));
    const follow = ({ skill }) => location.replace(address("skill", { id: skill, ...classView() }));
    return [settings, role !== "read" && id !== UNTAGGED && card("Rename or merge", "Its prerequisites and threshold go with it.",
      renameForm(() => id, follow), h("datalist", { id: "skills" }, others.map((value) => h("option", { value }))))];
  }

  return live({ signal, load: (ends) => get("skills", {}, ends), draw });
}

function editor({ skill, prerequisites, threshold }, others, saved) {
  const chosen = new Set(prerequisites);
  const list = h("ul", { class: "items prerequisites", "aria-label": "Prerequisites" });
  const choice = select({}, [["", "Choose a skill"], ...others.map((name) => [name, name])]);
  const bar = h("input", { type: "number", min: 1, max: 99.9, step: "any", value: threshold && inPercent(threshold), placeholder: inPercent(DEFAULT_THRESHOLD) });

  function remove(name) {
    chosen.delete(name);
    show();
    choice.focus();
  }

  function add() {
    if (choice.value) chosen.add(choice.value);
    choice.value = "";
    show();
  }

  const show = () => fill(list, chosen.size
    ? [...chosen].map((name) => h("li", {}, linkTo("skill", name, "before"), button("Remove", () => remove(name), { "aria-label": `Remove ${name}` })))
    : h("li", { class: "quiet" }, "No prerequisites."));

  async function save() {
    add();
    await request("PUT", inCourse("skills"), [{ skill, prerequisites: [...chosen], threshold: bar.value ? Number((bar.value / 100).toPrecision(12)) : null }]);
    saved();
    return done("Saved.");
  }

  show();
  return h("div", { class: "settings" }, form(save,
    list,
    h("div", { class: "add" }, field("Add a prerequisite", choice), button("Add", add)),
    field("Mastered from, in per cent", bar, "Leave it empty for the default."),
    h("div", {}, submitButton("Save"))));
}
