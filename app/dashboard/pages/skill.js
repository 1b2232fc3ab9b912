// One skill: who needs it, its learning curve, its questions and its settings.

import { get } from "../api.js";
import { learningCurve } from "../charts.js";
import { COUNTING, classReport, coverage } from "../class-report.js";
import { downloadButton, remember, sampleNote, scope } from "../class-view.js";
import { h } from "../dom.js";
import { count, counted, percent, points } from "../format.js";
import { live } from "../live.js";
import { bar, card, classView, heading, learnerLink, nothing, question, table, tiles } from "../parts.js";
import { skillSettings } from "./skill-settings.js";
import { shortList } from "./today.js";

const [LEARNERS, QUESTIONS] = [50, 20];

export function skillPage({ id = "" }, session) {
  const figures = live({ signal: session.signal, seconds: 30, load, draw: (reply) => draw(reply, chooseCoverage), meanwhile: () => classView().everyone && COUNTING });
  const { back, choice } = scope("skill", id, session, figures.restart);

  async function load(signal) {
    const asked = { skill: id, group: classView().group };
    const [report, standing] = await Promise.all([
      get("reports/skill", asked, signal),
      classReport(asked, { limit: LEARNERS, everyone: classView().everyone }, signal, session.signal),
    ]);
    return { asked, report, standing };
  }

  function chooseCoverage(everyone) {
    remember("skill", { id, ...classView(), everyone });
    return figures.restart();
  }

  return [back, heading(id || "Skill", "How the class stands in this skill.", choice), h("div", { class: "stack" }, figures, skillSettings(id, session, figures.reload))];
}

function draw({ asked, report, standing }, chooseCoverage) {
  const { curve, questions, question_count } = report;
  if (!curve.length) return card("No answers yet", null, nothing("None of these learners has practised this skill."));
  const download = (label, table) => h("div", { class: "footer" }, downloadButton(label, "reports/skill", { ...asked, table }, `${asked.skill} ${table}`));
  return [
    coverage(standing, chooseCoverage),
    summary(standing),
    sampleNote(report),
    h("div", { class: "columns" },
      card("Learning curve", "The share who get their first, second, third… question of this skill right at the first attempt, with its 90% interval. Later points are only of the learners who went on that long, and the line ends when few are left.",
        learningCurve(curve),
        h("details", { "data-key": "curve" }, h("summary", { "data-key": "as a table" }, "As a table"),
          table("The learning curve", { Question: "", Learners: "number", Right: "number", Interval: "number" },
            curve.map((at) => [count(at.opportunity), count(at.attempts), percent(at.success_rate), `${percent(at.low)} to ${percent(at.high)}`]))),
        download("Download the curve", "curve")),
      h("div", { class: "stack" }, helpCard(standing), dueCard(standing))),
    card("Questions", `By first attempts, the hardest first${question_count > QUESTIONS ? `: ${QUESTIONS} of ${count(question_count)}` : ""}.`,
      table("The skill's questions", { Question: "", Right: "number", Attempts: "number" }, questions.slice(0, QUESTIONS).map((each) =>
        [question({ ...each, skills: [] }), bar(each.success_rate, percent(each.success_rate)), count(each.attempts)])),
      download("Download the questions", "questions")),
  ];
}

const summary = ({ columns: [own] }) => own &&
  tiles(
    ["Mean mastery", own.mean === null ? "–" : `${points(own.mean)}%`, `of ${counted(own.judged, "learner")} with enough answers`],
    ["Struggling", count(own.struggling)], ["Stuck", count(own.stuck)], ["Mastered", count(own.mastered), own.due > 0 && `and ${count(own.due)} before, now due`]);

function helpCard({ rows, need_help, columns: [all] }) {
  const item = ({ cells: [own], ...learner }) =>
    [learnerLink(learner, "help"), `${points(own.value)}% after ${counted(own.answers, "answer")}${own.stuck ? ", stuck" : ""}`];
  return card("Who needs help", all?.reteach ? "Most of the class struggles with it, so it is one to reteach." : "Those who are furthest behind the class.",
    need_help ? shortList("help", rows.filter(({ needs_help }) => needs_help).map(item), need_help) : nothing("Nobody is far behind the others."));
}

const dueCard = ({ due: { total, learners } }) => total > 0 &&
  card("Due for review", null, shortList("due", learners.map((each) => [learnerLink(each, "due")]), total));
