// One question: its difficulty, success rate and time taken, and its correction.

import { get } from "../api.js";
import { downloadButton, sampleNote, scope } from "../class-view.js";
import { h } from "../dom.js";
import { count, counted, decimal, duration, percent } from "../format.js";
import { live } from "../live.js";
import { address, card, classView, heading, linkTo, marks, nothing, tiles } from "../parts.js";
import { questionActions } from "../question-actions.js";
import { suspicion } from "../suspicion.js";

const chance = (difficulty) => percent(1 / (1 + Math.exp(difficulty)));

export function questionPage({ id = "", group, all }, session) {
  if (!id) return nothing(["This link names no question. ", h("a", { href: address("questions") }, "See the questions"), "."]);
  const actions = session.admin ? questionActions(id, changed) : () => null;
  // It reads far more answers than the figures do, so they do not wait for it.
  const why = live({ signal: session.signal, load: () => get("questions/analysis", { question_id: id }), draw: (found) => suspicion(found, session) });
  const figures = live({ signal: session.signal, seconds: 30, load, draw: (data) => [draw(data), why, actions(data.report)] });
  const { back, choice } = scope("question", id, session, figures.restart);

  function changed() {
    // In a large course the analysis lags behind a regrade, and would ask for it again.
    why.hidden = true;
    return figures.reload();
  }

  async function load(signal) {
    const asked = { question_id: id, group: classView().group };
    return { asked, report: await get("reports/question", asked, signal) };
  }

  return [
    group || all ? back : h("a", { class: "back", href: address("questions") }, "← Questions"),
    heading(id, "A question, judged by each learner's first attempt.", choice),
    figures,
  ];
}

function draw({ asked, report }) {
  const { text, skills, attempts, right, difficulty, difficulty_low: low, difficulty_high: high, timed } = report;
  const about = card("The question", null,
    text && h("p", { class: "question-text", dir: "auto" }, text),
    h("p", { class: "quiet remark" },
      skills.length ? ["Skills: ", skills.map((name, n) => [n > 0 && " · ", linkTo("skill", name)])] : "It has no skill.", marks(report)));
  if (report.void) return [about, nothing("Its answers are kept, but do not count while it is void.")];
  if (!attempts) return [about, sampleNote(report), nothing("None of these learners has tried it.")];
  return [
    about,
    sampleNote(report),
    tiles(
      ["Success rate", percent(report.success_rate), `${count(right)} of ${count(attempts)} right; 90% interval ${percent(report.low)} to ${percent(report.high)}`],
      ["Difficulty", decimal(difficulty, 1), `90% interval ${decimal(low, 1)} to ${decimal(high, 1)}`],
      ["Median time", duration(report.median_seconds), timed
        ? `the middle half took ${duration(report.lower_quartile_seconds)} to ${duration(report.upper_quartile_seconds)}, of ${counted(timed, "timed attempt")}`
        : "no attempt came with a duration"]),
    card("What the difficulty means", null,
      h("p", {}, `An average learner's chance on it is about ${chance(difficulty)} (${chance(high)} to ${chance(low)}). `,
        "At a difficulty of 0 it is 50%, and higher is harder. Unlike the success rate, it allows for how strong the learners who tried it are."),
      h("div", { class: "footer" }, downloadButton("Download as CSV", "reports/question", asked, asked.question_id))),
  ];
}
