// The versions, how good each is, and which of them serves.

import { get, post } from "../api.js";
import { calibrationChart } from "../charts.js";
import { fill, h } from "../dom.js";
import { counted, decimal, moment, percent } from "../format.js";
import { live } from "../live.js";
import { badge, button, card, failure, heading, nothing, table, tiles, waiting } from "../parts.js";
import { retraining } from "./retraining.js";

// Measuring a version replays many answers, so older ones wait until they are chosen.
const MEASURED_AT_ONCE = 4;
const COLUMNS = { Version: "", "Trained on": "wide-only", AUC: "number", "Log loss": "number", Serving: "end" };

export function modelsPage(_, { signal }) {
  const fault = h("div");
  const qualities = new Map();
  let chosen, serving, newest, measuring = Promise.resolve();

  const active = live({ signal, seconds: 30, load: () => get("admin/quality"), draw: liveTiles });
  const versions = live({ signal, seconds: 10, load: () => get("admin/models"), draw });
  const training = retraining({ signal, act, finished: versions.reload });

  async function act(path) {
    await post(path).then(() => fill(fault), (error) => fill(fault, failure(error)));
    await versions.reload();
  }

  function measure(version) {
    if (qualities.has(version)) return;
    qualities.set(version, null);
    measuring = measuring.then(async () => {
      if (signal.aborted) return;
      qualities.set(version, await get(`admin/models/${version}/quality`).catch((error) => error));
      versions.redraw();
    });
  }

  function choose(version) {
    chosen = version;
    versions.redraw();
  }

  function draw({ models, pinned }) {
    const place = models.findIndex((each) => each.active);
    const shown = models.find(({ version }) => version === chosen) ?? models[place];
    if (serving && serving !== models[place].version) active.reload();
    serving = models[place].version;
    // The log grows, so the others are measured again beside a new version.
    if (newest !== models[0].version) qualities.clear();
    newest = models[0].version;
    [shown, ...models.slice(0, MEASURED_AT_ONCE)].forEach(({ version }) => measure(version));

    function row({ version, model, manifest }, n) {
      const quality = qualities.get(version);
      const figure = (name) => (quality === null ? "…" : decimal(quality?.[name]));
      const verb = n > place ? "Roll back" : "Activate";
      return [
        h("label", { class: "check" },
          h("input", { type: "radio", name: "version", checked: version === shown.version, "data-key": version, onchange: () => choose(version) }),
          h("span", {}, h("strong", {}, model), h("small", { class: "quiet" }, manifest ? version : "needs no training"))),
        manifest ? [counted(manifest.trained_on.answers, "answer"), h("small", { class: "quiet" }, moment(manifest.created_at))] : "–",
        figure("auc"),
        figure("log_loss"),
        n === place
          ? badge(pinned ? "Active, pinned" : "Active", "mastered")
          : button(verb, () => act(`admin/models/${version}/activate`), { "aria-label": `${verb}: ${version}`, "data-key": `serve ${version}` }),
      ];
    }

    return h("div", { class: "columns" },
      card("Versions", "Each is measured on the same held-out learners. A higher AUC and a lower log loss are better.",
        table("Model versions", COLUMNS, models.map(row)),
        pinned && h("div", { class: "footer" },
          h("span", { class: "quiet" }, "While a version is pinned, retraining does not replace it."),
          button("Unpin", () => act("admin/models/unpin")))),
      calibration(shown, qualities.get(shown.version)));
  }

  return [heading("Models", "Switching versions fails no request and forgets no history."), fault, h("div", { class: "stack" }, active, training, versions)];
}

const liveTiles = (quality) =>
  tiles(
    ["Live AUC", decimal(quality.auc), `on ${counted(quality.answers, "answer")} since training`],
    ["Live log loss", decimal(quality.log_loss), "of the active version"],
    ["Live calibration error", decimal(quality.calibration_error), "predicted against observed"],
    ["Unknown questions", percent(quality.unknown_share), "of those answers"],
  );

function calibration({ version, manifest }, quality) {
  const within = (...content) => card("Calibration", `Of ${version}. On the diagonal, a predicted 70% comes true 70% of the time.`, content);
  if (!quality) return within(waiting("Measuring…"));
  if (quality instanceof Error) return within(failure(quality));
  if (!quality.answers) return within(nothing("The held-out learners have no answers yet."));
  return within(
    calibrationChart(quality.calibration),
    h("p", { class: "quiet footer" },
      `Mean error ${decimal(quality.calibration_error)} on ${counted(quality.answers, "held-out answer")}. A larger dot holds more.`,
      manifest && !manifest.holdout && " This version may have been trained on these learners."));
}
