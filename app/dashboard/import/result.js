// What has become of one upload.

import { warning } from "../actions.js";
import { h } from "../dom.js";
import { count, counted, moment } from "../format.js";
import { address, card, failure, table, tiles, waiting } from "../parts.js";
import { described, reworded } from "./options.js";

export function result({ name, options, dryRun, state, report, message }) {
  const remark = [name, described(options)].filter(Boolean).join(" · ");
  if (state === "waiting") return card("Waiting", remark, waiting("It starts when the one before it has ended."));
  if (state === "running") return card(dryRun ? "Checking" : "Importing", remark, waiting("A large file takes minutes. You can use the other pages meanwhile."));
  if (!report) return card(state === "broken" ? "Interrupted" : "Not imported", remark, failure(new Error(reworded(message).text)));
  return card(dryRun ? "Dry run: nothing was stored" : "Imported", remark,
    report.warning && warning(reworded(report.warning).text, !report.answers && [" ", h("a", { href: address("tags") }, "Get the questions as a file to fill in"), "."]),
    figures(report),
    report.first_answers?.length > 0 && firstAnswers(report.first_answers),
    h("ul", { class: "facts" }, facts(report).map((fact) => h("li", {}, fact))),
    !dryRun && nextSteps(report));
}

const figures = (report) =>
  tiles(
    ...(report.answers ? [
      [report.dry_run ? "Would be added" : "New answers", count(report.imported)],
      ["Duplicates", count(report.duplicates)], ["Learners", count(report.learners)],
    ] : []),
    ["Questions", count(report.questions)], ["Skills", count(report.skills)]);

const firstAnswers = (answers) => [
  h("p", { class: "quiet" }, "The first answers, as they were read, with times in your zone:"),
  table("The first answers", { Learner: "", Question: "", Result: "", Time: "" }, answers.map(({ learner_id, question_id, correct, score, timestamp }) => [
    ...[learner_id, question_id].map((id) => h("span", { class: "name", dir: "auto" }, id)),
    `${correct ? "Right" : "Wrong"}${score === null ? "" : ` (${Math.round(100 * score)}%)`}`, moment(timestamp),
  ])),
];

function facts(report) {
  const columns = Object.entries(report.columns).map(([meant, own]) => (meant === own ? own : `${meant}=${own}`));
  const did = (past, verb) => (report.dry_run ? `Would ${verb}` : past);
  return [
    `Format: ${report.format}`,
    columns.length > 0 && `Columns: ${columns.join(", ")}`,
    report.answers > 0 && `${counted(report.answers, "answer")} in the file, ${count(report.right)} right`,
    report.names > 0 && `${did("Stored", "store")} ${counted(report.names, "name")}`,
    report.names_left_out > 0 && `${did("Left", "leave")} out ${counted(report.names_left_out, "name")}`,
    report.regraded > 0 && `${did("Regraded", "regrade")} ${counted(report.regraded, "answer")}, stored with another result`,
    report.retimed > 0 && `${did("Corrected", "correct")} the time of ${counted(report.retimed, "answer")}`,
    report.withdrawn > 0 && `${did("Withdrew", "withdraw")} ${counted(report.withdrawn, "answer")} that the file voids`,
    report.merged > 0 && `${did("Merged", "merge")} ${counted(report.merged, "row")} that only add a skill`,
    report.repeated > 0 && `Repeated in the file: ${counted(report.repeated, "row")}`,
    ...Object.entries(report.skipped_why).map(([reason, rows]) => `Skipped ${counted(rows, "row")}: ${reason}`),
    ...report.notes,
  ].filter(Boolean).map((fact) => reworded(fact).text.replace(/^Skipped/, did("Skipped", "skip")));
}

function nextSteps({ answers, skills }) {
  const steps = [answers > 0 && !skills && ["tags", "Tag the questions"], ["class", "See the learners"], ["classes", "Make a class"]];
  return h("div", { class: "controls" }, steps.filter(Boolean).map(([page, label], n) =>
    h("a", { class: n ? "button" : "button primary", href: address(page) }, label)));
}
