// The retrain button, and the progress and outcome of the latest job.

import { get } from "../api.js";
import { h } from "../dom.js";
import { capital, decimal, moment } from "../format.js";
import { live } from "../live.js";
import { button } from "../parts.js";

const isOpen = (job) => ["queued", "running"].includes(job?.status);

/** `act(path)` posts to the API, and `finished()` is called when a job has ended. */
export function retraining({ signal, act, finished }) {
  let watched, pressed;
  const region = live({ signal, seconds: 1, load: () => get("admin/jobs", { limit: 1 }), draw });

  async function press(path) {
    if (pressed) return;
    pressed = true;
    await act(path);
    await region.reload();
    pressed = false;
  }

  function draw({ jobs: [job] }) {
    if (watched && !isOpen(job)) finished();
    watched = isOpen(job);
    return h("section", { class: "card retraining", "aria-label": "Retraining" },
      h("div", {}, h("h2", {}, "Retraining"), watched ? progress(job) : outcome(job)),
      watched
        ? button("Cancel", () => press(`admin/jobs/${job.job_id}/cancel`), { "data-key": "job" })
        : button("Retrain", () => press("admin/retrain"), { class: "primary", "data-key": "job" }));
  }

  return region;
}

function progress({ status, progress: step, reason, request }) {
  const stage = step?.epoch ? `Epoch ${step.epoch}` : capital(step?.stage ?? status);
  const figures = step?.log_loss != null ? `, log loss ${decimal(step.log_loss)}` : "";
  return [
    h("p", { class: "quiet" }, `${request.model}: ${stage}${figures}. ${reason ?? ""}`),
    h("progress", { value: step?.fraction, "aria-label": stage }),
  ];
}

const outcome = (job) =>
  h("p", { class: "quiet", role: "status" }, job
    ? [h("strong", {}, `${capital(job.status)}, ${moment(job.finished_at)}. `), job.reason]
    : "Trains a new version on the stored answers, and activates it if it is no worse than the active one.");
