// How a learner stands, for their teacher's page and their own. Each page brings its wording.

import { h } from "./dom.js";
import { count, counted, day } from "./format.js";
import { isJudged } from "./heat-map.js";
import { UNTAGGED } from "./parts.js";

const NAMED = 5;

// The service's status decides where it can, as a browser's clock may differ.
export const wasMastered = ({ status, mastered_at }) => status === "learning" && mastered_at !== null;
export const isDue = (own) => wasMastered(own) || (own.status !== "mastered" && own.due_at !== null && new Date(own.due_at) < Date.now());
export const statusOf = (own) => (wasMastered(own) ? "was mastered" : own.status);

/** Weakest first, and those with too little evidence last. */
export const practisedOf = (skills) => skills.filter(({ answers }) => answers).sort((a, b) => isJudged(b) - isJudged(a) || a.mastery - b.mastery);

/** `sentences` has one for some values of `done_because`. */
export function whyDone({ done_because }, { due, questions: [next] }, sentences, otherwise) {
  if (done_because === "goal mastered" && due) return "Only review is left.";
  if (done_because === "nothing due" && next) return `No question is due before ${day(next.due_at)}.`;
  return sentences[done_because] ?? otherwise;
}

/** The skills that are stuck, struggling and due, after the words in `actions`. `show(skill, action)` draws one. */
export function attention(practised, { due, scheduled }, actions, show) {
  const groups = [
    [actions.stuck, practised.filter(({ stuck }) => stuck)],
    [actions.struggling, practised.filter(({ stuck, status }) => !stuck && status === "struggling")],
    [actions.due, practised.filter((own) => isDue(own) && !(due && own.skill === UNTAGGED))],
  ];
  return h("ul", { class: "attention" }, groups.map(([action, skills]) => skills.length > 0 &&
    h("li", {}, h("strong", {}, `${action} `),
      skills.slice(0, NAMED).map(({ skill }, n) => [n > 0 && " · ", show(skill, action)]),
      skills.length > NAMED && ` and ${count(skills.length - NAMED)} more`)),
    due > 0 && h("li", {}, h("strong", {}, `${actions.due} `), `${count(due)} of ${counted(scheduled, "answered question")}`));
}
