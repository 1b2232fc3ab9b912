// Learners by skills, quizzes or questions. Colour gives the status, and a number the value.

import { h } from "./dom.js";
import { capital, count, counted, points } from "./format.js";
import { learnerLink, linkTo, marks as questionMarks, scrolling, statusClass } from "./parts.js";

// With more columns, their names run down the page.
const LEVEL_NAMES = 12;
const LEGENDS = {
  skill: [
    ["struggling", "Struggling", "under 50%, with mistakes"], ["learning", "Learning"],
    ["mastered", "Mastered", "usually from 80%"], ["was mastered", "Was mastered", "now due"], ["too little evidence", "Too few answers to tell"],
  ],
  quiz: [["struggling", "Under 50% right"], ["learning", "From 50% right"], ["too little evidence", "Not taken"]],
  question: [["struggling", "Wrong"], ["learning", "Right"], ["too little evidence", "Not answered"]],
};
const MARKS = { stuck: ["!", "Stuck"], due: ["↻", "Due for review"] };

export const isJudged = ({ status }) => status !== "too little evidence";

export const legend = (by) =>
  h("ul", { class: "legend" }, LEGENDS[by].map(([status, label, range]) =>
    h("li", {}, h("span", { class: `swatch ${statusClass(status)}` }), label, range && h("span", { class: "quiet" }, range))),
    by === "skill" && Object.values(MARKS).map(([sign, label]) => h("li", {}, h("strong", {}, sign), label)));

/** A quiz has no page. */
export const columnLink = (by, name, place) => (by === "quiz" ? name : linkTo(by, name, place));

/** The rows and columns are those of a class report. */
export function heatMap(by, rows, columns) {
  const weak = by === "question" ? "wrong" : "struggling";

  function row({ cells, struggling, ...learner }) {
    const own = new Map(cells.map((each) => [each.name, each]));
    return h("tr", {},
      h("th", { scope: "row" }, learnerLink(learner, "row")),
      tally(struggling),
      columns.map(({ name }) => cell(by, learner.name ?? learner.learner_id, own.get(name))));
  }

  return scrolling(`Learners by ${by}`,
    h("table", { class: columns.length > LEVEL_NAMES ? "heat upright" : "heat" },
      h("thead", {}, h("tr", {},
        h("th", { scope: "col" }, "Learner"),
        h("th", { scope: "col", class: "tally" }, h("span", {}, `${capital(weak)} in`)),
        columns.map((each) => h("th", { scope: "col" }, h("span", {}, columnLink(by, each.name, "column"), questionMarks(each)))))),
      h("tbody", {}, rows.map(row)),
      h("tfoot", {}, h("tr", {},
        h("th", { scope: "row" }, `${capital(weak)}, in all`), h("td"), columns.map(({ struggling }) => tally(struggling))))),
    "map");
}

const tally = (number) => h("td", { class: number ? "tally some" : "tally" }, count(number));

function cell(by, learner, own) {
  if (!own) return h("td", { class: "too-little-evidence", "aria-label": "no answers" });
  const number = points(own.value);
  const faded = own.reached && own.due;
  const [shown, verdict] = {
    skill: isJudged(own) ? [number, `${number}%, ${faded ? "was mastered" : own.status}`] : [null, own.status],
    quiz: [number, `${number}% right`],
    question: own.value ? ["✓", "right"] : ["✕", "wrong"],
  }[by];
  const marks = Object.keys(MARKS).filter((flag) => own[flag]).map((flag) => MARKS[flag]);
  const said = [verdict, counted(own.answers, "answer"), ...marks.map(([, label]) => label.toLowerCase())].join(", ");
  return h("td", { class: statusClass(faded ? "was mastered" : own.status), title: `${learner}\n${own.name}\n${said}`, "aria-label": said, "data-mark": marks[0]?.[0] }, shown);
}
