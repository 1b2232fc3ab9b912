// What the course is learning, and how well its predictions come true.

import { warning } from "../actions.js";
import { get } from "../api.js";
import { accuracyChart } from "../charts.js";
import { h } from "../dom.js";
import { count, counted, decimal, moment, percent } from "../format.js";
import { live } from "../live.js";
import { badge, card, nothing, table, tiles } from "../parts.js";

export const learning = (signal) => live({ signal, seconds: 5, load: (ends) => get("admin/learning", {}, ends), draw: drawLearning });
export const accuracy = (signal) => live({ signal, seconds: 30, load: () => get("admin/quality"), draw: drawAccuracy });

const drawLearning = ({ learning, summary, up_to_date, stale_model, answers, estimates, published_at, next_retraining }) =>
  card("What is being learned", summary.split("`").map((part, n) => (n % 2 ? h("code", {}, part) : part)),
    !up_to_date && h("p", { role: "status" }, badge("Catching up", "notice"), " Until a correction or an import has been worked in, predictions and mastery may reflect the answers as they were."),
    stale_model && warning("The active version was trained on many answers that have since been removed or regraded. While it is pinned or learning is off, it stays: unpin it, or retrain."),
    tiles(
      ["Answers", count(answers), "in this course"],
      ["Live estimates", learning ? (estimates ? "On" : "None yet") : "Off", estimates ? `updated ${moment(published_at)}` : null],
      ["Next retraining", next_retraining ? `At ${count(next_retraining)}` : "Not planned",
        next_retraining && (answers < next_retraining ? `${counted(next_retraining - answers, "answer")} to go` : "it is due")]));

const drawAccuracy = (quality) =>
  card("Live accuracy", "How well the active version predicts the latest answers that it was not trained on. An AUC of 0.5 is guessing, and 1 is perfect.",
    quality.answers ? h("div", { class: "columns" }, trend(quality.trend), h("div", { class: "pairs" }, figures(quality))) : nothing("No answers have come since this version was made."));

const figures = (quality) =>
  tiles(
    ["Live AUC", decimal(quality.auc), `on ${counted(quality.answers, "answer")}`],
    ["Live log loss", decimal(quality.log_loss), "lower is better"],
    ["Live calibration error", decimal(quality.calibration_error), "predicted against observed"],
    quality.model_version !== "starter" && ["Unknown questions", percent(quality.unknown_share), "of those answers, to this version"]);

function trend(periods) {
  if (periods.filter(({ auc }) => auc != null).length < 2) return nothing("With a few hundred answers, a chart shows how it moves.");
  return h("div", {}, accuracyChart(periods),
    h("details", { "data-key": "periods" }, h("summary", { "data-key": "unfold periods" }, "The figures of each period"),
      table("Live accuracy by period", { Until: "", Answers: "number", AUC: "number", "Log loss": "number" },
        periods.map(({ until, answers, auc, log_loss }) => [moment(until), count(answers), decimal(auc), decimal(log_loss)]))));
}
