// The versions, how good each is, and which of them serves.

import { actionButton } from "../actions.js";
import { get, post } from "../api.js";
import { calibrationChart } from "../charts.js";
import { fill, h } from "../dom.js";
import { counted, decimal, moment } from "../format.js";
import { live } from "../live.js";
import { badge, card, failure, heading, nothing, table, waiting } from "../parts.js";
import { accuracy, learning } from "./learning.js";
import { retraining } from "./retraining.js";

// Measuring a version replays many answers, so older ones wait until they are chosen.
const MEASURED_AT_ONCE = 4;
const READING_MS = 5000;
const COLUMNS = { Version: "", "Trained on": "wide-only", AUC: "number", "Log loss": "number wide-only", Serving: "end" };

export function modelsPage(_, { signal }) {
  const fault = h("div", { class: "outcome" });
  const qualities = new Map();
  let chosen, deployed, served, failed, measuring = Promise.resolve();

  const [learned, accurate] = [learning(signal), accuracy(signal, measuredActive)];
  const versions = live({ signal, seconds: 5, load, draw });
  const training = retraining({ signal, act, finished: () => versions.reload() });

  async function load(ends) {
    const found = await get("admin/models", {}, ends);
    const moved = deployed && (deployed.active !== found.active || deployed.pinned !== found.pinned || deployed.models[0].version !== found.models[0].version);
    if (moved) [learned, accurate].forEach((region) => region.reload());
    deployed = found;
    // The service has answered, so what was said of an outage is over. A refusal holds until things change.
    if (failed && (moved || (isPassing(failed.error) && performance.now() > failed.at + READING_MS))) report();
    for (const [version, quality] of qualities) {
      if (quality instanceof Error && isPassing(quality) && qualities.delete(version)) measure(version);
    }
    return found;
  }

  function report(error) {
    failed = error && { error, at: performance.now() };
    fill(fault, error && failure(error));
    if (error) fault.scrollIntoView({ block: "nearest" });
  }

  async function act(path) {
    await post(path).then(() => report(), report);
    await versions.reload();
  }

  /** The button goes away, so the focus moves to its version's row. */
  function deploy(path, version) {
    versions.querySelector(`[data-key="${version}"]`).focus();
    act(`admin/models/${path}`);
  }

  /** The table takes the active version's figures from the first card, and follows it to other answers. */
  function measuredActive(quality) {
    if (served && (served.answers !== quality.answers || served.log_loss !== quality.log_loss)) qualities.clear();
    served = quality;
    qualities.set(quality.model_version, quality);
    versions.redraw();
    return quality;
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
    [shown, ...models.slice(0, MEASURED_AT_ONCE)].filter(({ active }) => !active).forEach(({ version }) => measure(version));

    function row({ version, model, manifest }, n) {
      const quality = qualities.get(version);
      const figure = (name) => (quality ? decimal(quality[name]) : "…");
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
          : actionButton(verb, () => deploy(`${version}/activate`, version), { "aria-label": `${verb}: ${version}`, "data-key": `serve ${version}` }),
      ];
    }

    return h("div", { class: "columns versions" },
      card("Versions", "Each is tested as it would be served, on the same answers as above. A higher AUC is better, but a small lead may be chance.",
        table("Model versions", COLUMNS, models.map(row)),
        pinned && h("div", { class: "footer" },
          h("span", { class: "quiet" }, "While a version is pinned, retraining does not replace it."),
          actionButton("Unpin", () => deploy("unpin", models[place].version)))),
      calibration(shown, qualities.get(shown.version)));
  }

  return [heading("Models", "Switching versions fails no request and forgets no history."), h("div", { class: "stack" }, accurate, learned, versions, fault, training)];
}

const isPassing = ({ status, code }) => !status || status >= 500 || ["job_finished", "too_many_jobs"].includes(code);

function calibration({ version }, quality) {
  const within = (...content) => card("Calibration", `Of ${version}. On the diagonal, a predicted 70% comes true 70% of the time.`, content);
  if (!quality) return within(waiting("Measuring…"));
  if (quality instanceof Error) return within(failure(quality));
  if (!quality.calibration.length) return within(nothing("There are too few answers to test it on yet."));
  return within(
    calibrationChart(quality.calibration),
    h("p", { class: "quiet footer" },
      `Mean error ${decimal(quality.calibration_error)} on ${counted(quality.answers, "answer")}. A larger dot holds more.`));
}
