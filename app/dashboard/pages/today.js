// The top of the class page: whom to help today, and with what.

import { h } from "../dom.js";
import { count, counted, percent, points } from "../format.js";
import { columnLink } from "../heat-map.js";
import { card, learnerLink, linkTo, nothing, tiles } from "../parts.js";

const [LISTED, NAMED] = [5, 3];
// Fewer learners say nothing about a class, as in the report's `reteach`.
const LEAST_CLASS = 5;
const NEED = { skill: "Struggling or stuck", quiz: "Under 50% in a quiz", question: "Most answers wrong" };

export function today(report) {
  const { by, learners, need_help, behind, stuck, due, answers } = report;
  return [
    tiles(
      ["Learners", count(report.counted), report.counted < learners && `of ${count(learners)}`],
      ["Need help", count(need_help), "the furthest behind"],
      by === "skill" && ["Due for review", count(due.total), "in one skill or more"],
      ["Answers", count(answers), "by these learners"]),
    h("div", { class: "columns even" }, helpCard(behind, by), reteachCard(report)),
    by === "skill" && h("div", { class: "columns even" }, stuckCard(stuck), dueCard(report)),
  ];
}

/** Each item is a title and a remark. Those after the first few are folded. */
export function shortList(label, items, total = items.length) {
  const list = (some) => h("ul", { class: "items" }, some.map(([title, remark]) => h("li", {}, title, h("small", { class: "quiet" }, remark))));
  return [
    list(items.slice(0, LISTED)),
    total > LISTED && h("details", { "data-key": label },
      h("summary", { "data-key": `more ${label}` }, `${count(total - LISTED)} more`),
      list(items.slice(LISTED)),
      total > items.length && h("small", { class: "quiet" }, `The class page's download has the other ${count(total - items.length)}.`)),
  ];
}

const firstOf = (skills) => skills.slice(0, NAMED).join(" · ") + (skills.length > NAMED ? ` and ${count(skills.length - NAMED)} more` : "");

const learnerList = (label, { total, learners }) =>
  shortList(label, learners.map((each) => [learnerLink(each, label), firstOf(each.skills)]), total);

const helpCard = (behind, by) =>
  card("Who needs help", `${NEED[by]}, and furthest behind the class. Under each name is where they are far below the others.`,
    behind.total ? learnerList("help", behind) : nothing("Nobody is far behind the others."));

const stuckCard = (stuck) =>
  card("Stuck", "Ten or more answers on a skill without three right in a row. More of the same is unlikely to help.",
    stuck.total ? learnerList("stuck", stuck) : nothing("Nobody is stuck."));

function reteachCard({ by, columns }) {
  const remark = ({ struggling, judged, mean }) => ({
    skill: `${count(struggling)} of ${count(judged)} struggling, mean mastery ${points(mean)}%`,
    quiz: `${count(struggling)} of ${count(judged)} under 50%, mean ${percent(mean)} right`,
    question: `${count(struggling)} of ${count(judged)} wrong`,
  })[by];
  const hard = columns.filter(({ reteach }) => reteach);
  const [hardest] = columns.filter(({ judged }) => judged >= LEAST_CLASS);
  return card("Reteach", "Where most of the class struggles.",
    hard.length
      ? shortList("reteach", hard.map((each) => [columnLink(by, each.name, "reteach"), remark(each)]))
      : nothing(hardest
        ? ["Nothing for the whole class.", hardest.struggling > 1 && [" The hardest is ", columnLink(by, hardest.name, "reteach"), `: ${remark(hardest)}.`]]
        : "Too few learners have answered enough to tell."));
}

function dueCard({ columns, column_count, due: flagged }) {
  const within = (content) => card("Due for review", "Mastered once, and now past the date of review.", content);
  if (!flagged.total) return within(nothing("No skill is due."));
  // A report keeps the hardest skills, so those that it leaves out are the likeliest to be due.
  if (columns.length < column_count) return within(learnerList("due", flagged));
  const faded = columns.filter(({ due }) => due).sort((a, b) => b.due - a.due);
  return within(shortList("due", faded.map(({ name, due }) => [linkTo("skill", name, "due"), counted(due, "learner")])));
}
