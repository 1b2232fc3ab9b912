// What the course is learning, and how well its predictions come true.

import { warning } from "../actions.js";
import { get } from "../api.js";
import { accuracyChart } from "../charts.js";
import { h } from "../dom.js";
import { count, counted, decimal, moment, percent } from "../format.js";
import { live } from "../live.js";
import { badge, card, nothing, table, tiles } from "../parts.js";

export const learning = (signal) => live({ signal, seconds: 5, load: (ends) => get("admin/learning", {}, ends), draw: drawLearning });
/** `measured(quality)` is told of each measure of the active version. */
export const accuracy = (signal, measured) => live({ signal, seconds: 30, load: () => get("admin/quality").then(measured), draw: drawAccuracy });

const drawLearning = ({ learning, summary, up_to_date, stale_model, answers, estimates, published_at, next_retraining }) =>
  card("What is being learned", summary.split("`").map((part, n) => (n % 2 ? h("code", {}, part) : part)),
    !up_to_date && h("p", { role: "status" }, badge("Catching up", "notice"), " Until a correction or an import has been worked in, predictions and mastery may reflect the answers as they were."),
    stale_model && warning("The active version was trained on many answers that have since been removed or regraded. While it is pinned or learning is off, it stays: unpin it, or retrain."),
    tiles(
      ["Answers", count(answers), "in this course"],
      ["Live estimates", learning ? (estimates ? "On" : "None yet") : "Off", estimates ? `updated ${moment(published_at)}` : null],
      ["Next retraining", next_retraining ? `At ${count(next_retraining)}` : "Not planned",
        next_retraining && (answers < next_retraining ? `${counted(next_retraining - answers, "answer")} to go` : "it is due")]));

function drawAccuracy(quality) {
  const within = (...content) => card("How good the predictions are", null, content);
  if (quality.accuracy == null) return within(nothing(tooFew(quality)));
  const times = (share) => `${Math.round(100 * share)} times in 100`;
  const usual = quality.success_rate < 0.5 ? "wrong" : "right";
  return within(
    h("p", { class: "lead" },
      h("strong", {}, `${times(quality.accuracy)}, the service correctly foresees whether a learner will get a question right.`),
      ` Always guessing “${usual}” would succeed ${times(Math.max(quality.success_rate, 1 - quality.success_rate))}.`),
    h("p", { class: "quiet remark" }, `Tested on ${counted(quality.answers, "answer")} that no version was trained on. Each was predicted before the service learned from it.`),
    h("div", { class: "columns" }, trend(quality.trend), h("div", { class: "pairs" }, figures(quality))));
}

const tooFew = ({ answers, answers_needed }) =>
  `It is too early to say. A fair test takes ${count(answers_needed)} answers that no version was trained on, which is ${count(answers_needed - answers)} more.`;

const figures = (quality) =>
  tiles(
    ["AUC", decimal(quality.auc), "0.5 is guessing, and 1 is perfect"],
    ["Log loss", decimal(quality.log_loss), "lower is better"],
    ["Calibration error", decimal(quality.calibration_error), "predicted against observed"],
    quality.model_version !== "starter" && ["Unknown questions", percent(quality.unknown_share), "of those answers, to this version"]);

function trend(periods) {
  if (periods.filter(({ auc }) => auc != null).length < 2) return nothing("With a few hundred answers, a chart shows how it moves.");
  return h("div", {}, accuracyChart(periods),
    h("details", { "data-key": "periods" }, h("summary", { "data-key": "unfold periods" }, "The figures of each period"),
      table("Accuracy by period", { Until: "", Answers: "number", AUC: "number", "Log loss": "number" },
        periods.map(({ until, answers, auc, log_loss }) => [moment(until), count(answers), decimal(auc), decimal(log_loss)]))));
}
