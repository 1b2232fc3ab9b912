// Renaming and merging skills, and asking before a name that differs from another only in spelling.

import { form, submitButton } from "../actions.js";
import { get, post } from "../api.js";
import { h } from "../dom.js";
import { field } from "../parts.js";

const plain = (name) => name.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "").replace(/[\s_-]+/g, " ").trim();

export const skillNames = async () => (await get("skills")).skills.map(({ skill }) => skill);

/** Throws unless the user wants each new name that is nearly an existing one, or another of them. */
export function confirmNewSkills(names, existing) {
  const [known, byPlain] = [new Set(existing), new Map(existing.map((name) => [plain(name), name]))];
  for (const name of new Set(names.map((each) => each.normalize()))) {
    if (known.has(name)) continue;
    const like = byPlain.get(plain(name));
    if (like && !confirm(`There is a skill “${like}”. Make “${name}” as well, as a different skill?`)) {
      throw new Error(`Nothing was saved. Write “${like}” in place of “${name}”.`);
    }
    byPlain.set(plain(name), name);
  }
}

/** `chosen()` gives the skill, and `renamed(reply)` what to show then. `fields` come first. */
export function renameForm(chosen, renamed, ...fields) {
  const name = h("input", { required: true, maxlength: 512, list: "skills", "data-key": "new name" });

  async function rename() {
    const [from, to] = [chosen(), name.value.trim().normalize()];
    if (to === from) throw new Error("The skill has this name already.");
    const others = (await skillNames()).filter((each) => each !== from);
    if (!others.includes(to)) confirmNewSkills([to], others);
    else if (!confirm(`Merge “${from}” into “${to}”? They become one skill, with the questions and prerequisites of both.`)) return null;
    const reply = await post("skills/rename", { from, to });
    name.value = "";
    return renamed(reply);
  }

  return h("div", { class: "settings" }, form(rename, fields,
    field("New name", name, "The name of another skill merges the two."), h("div", {}, submitButton("Rename or merge"))));
}
