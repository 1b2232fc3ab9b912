// Regrading, voiding, retiring and deleting a question.

import { actionButton, done, outcome, segment } from "./actions.js";
import { inCourse, post, request } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { address, card, field, select } from "./parts.js";

const REGRADES = [
  ["inverted", "Swap right and wrong"],
  ["right", "Mark all as right"],
  ["wrong", "Mark all as wrong"],
  ["original", "Go back to the results as first sent"],
];

/** Gives what draws the card from the question's report. Its choice and outcome outlast a drawing. */
export function questionActions(question_id, changed) {
  const [result, choice] = [outcome(), select({ "data-key": "regrade to" }, REGRADES)];

  const change = (label, values, message) => actionButton(label, () => result.run(async () => {
    await request("PUT", inCourse("questions"), [{ question_id, ...values }]);
    await changed();
    return done(message);
  }), { "data-key": Object.keys(values)[0] });

  const regrade = () => result.run(async () => {
    if (!confirm(`${choice.selectedOptions[0].text}, for everyone in the course who answered “${question_id}”?`)) return null;
    const { regraded, learners } = await post(`questions/${segment(question_id)}/regrade`, { to: choice.value });
    await changed();
    return done(regraded ? `Regraded ${counted(regraded, "answer")} of ${counted(learners, "learner")}.` : "No answer changed.");
  });

  const remove = () => result.run(async () => {
    if (!confirm(`Delete the question “${question_id}”?`)) return;
    await request("DELETE", inCourse(`questions/${segment(question_id)}`));
    location.hash = address("questions");
  });

  return (report) => card("Correct it",
    "A regrade changes every learner's answers to it. Swapping suits a question with two choices; with more, void it. A void question's answers do not count, a retired one's do, and the tutor offers neither. Each can be undone.",
    h("div", { class: "controls to-all" }, field("New results", choice), actionButton("Regrade", regrade)),
    h("div", { class: "controls footer" },
      report.void ? change("Count it again", { void: false }, "Its answers count again.") : change("Void", { void: true }, "Its answers no longer count."),
      report.retired ? change("Use it again", { retired: false }, "It is no longer retired.") : change("Retire", { retired: true }, "The tutor no longer offers it."),
      !report.attempts && !report.void && actionButton("Delete", remove)),
    result);
}
