// The retrain button, every job that waits or runs, and what came of the others.

import { actionButton } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { capital, decimal, moment } from "../format.js";
import { live } from "../live.js";
import { forPeople } from "../wording.js";

// How far along the bar each stage begins.
const STAGES = { "reading the log": 0.03, preparing: 0.08, training: 0.15, exporting: 0.85, comparing: 0.92 };
// The number of epochs is not known beforehand, so each covers less of the bar than the one before.
const EPOCHS_TO_HALFWAY = 6;
const KEPT_IN_VIEW = 20;

/** `act(path)` posts to the API, and `finished()` is called when a job has ended. */
export function retraining({ signal, act, finished }) {
  // Progress is written into these in place: a button that is redrawn in the middle of a click loses it.
  let meters = new Map(), pressed = false;
  const region = live({ signal, seconds: 1, load, draw });

  async function load(ends) {
    const { jobs: open } = await get("admin/jobs", { status: ["queued", "running"] }, ends);
    const { jobs: ended } = await get("admin/jobs", { status: ["succeeded", "failed", "cancelled"], limit: KEPT_IN_VIEW }, ends);
    const before = [...meters.keys()];
    meters = new Map(open.map((job) => [job.job_id, measure(meters.get(job.job_id) ?? meter(), job)]));
    if (before.some((id) => !meters.has(id))) finished();
    ended.sort((a, b) => new Date(b.finished_at) - new Date(a.finished_at));
    return { open: open.map(({ job_id }) => job_id).reverse(), ended };
  }

  async function press(path) {
    if (pressed) return;
    pressed = true;
    await act(path);
    await region.reload();
    pressed = false;
  }

  function cancel(id) {
    region.querySelector("h2").focus();
    press(`admin/jobs/${id}/cancel`);
  }

  function draw({ open, ended: [last, ...earlier] }) {
    const busy = open.length > 0;
    return h("section", { class: "card stack", "aria-label": "Retraining" },
      h("div", { class: "job" },
        h("div", {},
          h("h2", { tabindex: -1, "data-key": "retraining" }, "Retraining"),
          h("p", { class: "quiet" }, "Trains a new version on the stored answers, and activates it if it predicts better.")),
        actionButton("Retrain", () => busy || press("admin/retrain"), { class: "primary", "aria-disabled": String(busy) })),
      open.map((id) => h("div", { class: "job" }, meters.get(id), actionButton("Cancel", () => cancel(id), { "data-key": id }))),
      last && h("p", { class: "last-job", role: "status" }, outcome(last)),
      earlier.length > 0 && h("details", { class: "last-job", "data-key": "jobs" },
        h("summary", { "data-key": "unfold jobs" }, "Earlier jobs"),
        h("ul", { class: "items" }, earlier.map((job) => h("li", {}, outcome(job))))));
  }

  return region;
}

const meter = () => h("div", {}, h("p"), h("progress", { "aria-label": "Progress" }));

function measure(node, { status, progress, reason, request, attempts }) {
  const step = status === "running" ? progress : null;
  const stage = step?.epoch ? `Epoch ${step.epoch}` : capital(step?.stage ?? status);
  const figures = step?.log_loss != null ? `, log loss ${decimal(step.log_loss)}` : "";
  const epochs = step?.epoch ? step.epoch - 1 + step.fraction : 0;
  const [text, bar] = node.children;
  text.textContent = `${request.model}: ${stage}${figures}${attempts > 1 ? `, attempt ${attempts}` : ""}. ${forPeople(reason ?? "")}`;
  bar.value = (STAGES[step?.stage] ?? 0) + ((STAGES.exporting - STAGES.training) * epochs) / (epochs + EPOCHS_TO_HALFWAY);
  bar.ariaValueText = stage;
  return node;
}

/** What the job decided at the time. The table of versions says which one serves now. */
function outcome({ status, finished_at, reason, model_version }) {
  const ending = { failed: "failed", cancelled: "was cancelled" }[status] ?? `made ${model_version}`;
  return [h("strong", {}, `${moment(finished_at)}: the job ${ending}. `), h("span", { class: "quiet" }, forPeople(reason ?? ""))];
}
