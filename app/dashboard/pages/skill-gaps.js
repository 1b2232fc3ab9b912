// What holds the tutor back: skills with too few questions, and prerequisites that match no skill.

import { h } from "../dom.js";
import { count, counted, naturally } from "../format.js";
import { card, linkTo, table } from "../parts.js";

const [SHOWN, NAMED] = [100, 5];

export function skillGaps({ skills, too_thin, unmatched_prerequisites }) {
  const sizes = new Map(skills.map(({ skill, questions }) => [skill, questions]));
  const neededBy = (name) => skills.filter(({ prerequisites }) => prerequisites.includes(name)).slice(0, NAMED)
    .map(({ skill }, n) => [n > 0 && " · ", linkTo("skill", skill, `needs ${name}`)]);
  return [
    listing("Prerequisites that match no skill", "No question has these skills, so the tutor cannot teach them. Check their spelling, or tag some questions.",
      { Prerequisite: "", "Needed by": "" }, unmatched_prerequisites, (name) => [h("span", { dir: "auto" }, name), neededBy(name)]),
    listing("Skills too thin to practise", "With fewer than three questions, a learner soon has nothing new to try. Add questions, or merge the skill into another.",
      { Skill: "", Questions: "number" }, too_thin, (name) => [linkTo("skill", name, "thin"), count(sizes.get(name))]),
  ];
}

function listing(title, remark, columns, names, row) {
  return names.length > 0 && card(title, remark,
    table(title, columns, names.toSorted(naturally).slice(0, SHOWN).map(row)),
    names.length > SHOWN && h("p", { class: "quiet footer" }, `And ${counted(names.length - SHOWN, "other")}.`));
}
