// A file, the options that its import may ask for, and the results.

import { actionButton, submitButton } from "../actions.js";
import { fill, h } from "../dom.js";
import { history } from "../import/history.js";
import { OPTIONS, described, reworded } from "../import/options.js";
import { result } from "../import/result.js";
import { uploads } from "../import/uploads.js";
import { failure, field, heading } from "../parts.js";

export function uploadPage(_, { signal }) {
  const queue = uploads();
  const file = h("input", { type: "file", required: true, onchange: chooseFile });
  const controls = Object.entries(OPTIONS).map(([name, { control }]) => control(name));
  const fields = controls.map((control) => field(OPTIONS[control.name].label, control, OPTIONS[control.name].hint));
  const folded = h("details", { oninput: () => showOptions() }, h("summary", {}, "Options"), h("div", { class: "options" }, fields));
  const [inUse, fault] = [h("div", { class: "outcome stack", role: "status" }), h("div", { class: "outcome" })];
  const names = controls.find(({ name }) => name === "names");
  const namesBox = h("input", { type: "checkbox", onchange: chooseNames });
  const offer = h("div", { hidden: true }, h("label", { class: "check" }, namesBox, "Store the learners' names that this file has"));
  const results = h("div", { class: "stack", "aria-live": "polite" });
  const past = history(signal, (id) => queue.forget(id));
  // The upload that the options in the form were last sent with.
  let [sent] = queue.runs;

  const valuesOf = (some) => Object.fromEntries(some.filter(({ value }) => value).map(({ name, value }) => [name, value]));
  const clear = (some) => some.forEach((control) => (control.value = ""));

  function showOptions(cleared) {
    const set = described((queue.options = valuesOf(controls)));
    namesBox.checked = Boolean(names.value);
    fill(inUse,
      cleared && h("p", {}, `Cleared, as it was meant for ${sent.name}: ${cleared}.`),
      set && h("div", { class: "controls" }, h("p", {}, h("strong", {}, "Options in use. "), set), actionButton("Clear the options", clearAll)));
  }

  function chooseNames() {
    names.value = namesBox.checked ? "true" : "";
    showOptions();
    submit(true);
  }

  function clearAll() {
    clear(controls);
    showOptions();
    folded.querySelector("summary").focus();
  }

  function mark(names) {
    controls.forEach(({ name }, n) => fields[n].classList.toggle("asked", names.has(name)));
    if (controls.some(({ name }) => names.has(name))) folded.open = true;
  }

  const markAsked = ({ message, field }) => mark(reworded(message).named.add(field));

  function chooseFile() {
    if (!file.files.length) return;
    const isRetry = !sent || (sent.name === file.files[0].name && (sent.dryRun || sent.message));
    const spent = isRetry ? [] : controls.filter(({ name, value }) => OPTIONS[name].ofOneFile && value === sent.options[name]);
    const cleared = described(valuesOf(spent));
    clear(spent);
    showOptions(cleared);
    sent = undefined;
    offer.hidden = true;
    // It shows how the file is read, before anything is stored.
    submit(true);
  }

  function onsubmit(event) {
    event.preventDefault();
    submit(event.submitter?.name === "dry_run");
  }

  function submit(dryRun) {
    // The browser's own check says nothing of a field that is folded away.
    const bad = [file, ...controls].find(({ validity }) => !validity.valid);
    fill(fault, bad && failure(new Error(bad === file ? "Choose a file." : `“${OPTIONS[bad.name].label}”: ${bad.validationMessage}`)));
    mark(new Set([bad?.name]));
    if (bad) return bad.focus();
    queue.add(file.files[0], valuesOf(controls), dryRun);
    [sent] = queue.runs;
  }

  function showRuns({ detail: run } = {}) {
    fill(results, queue.runs.map(result));
    if (run && !run.dryRun && ["done", "broken", "refused"].includes(run.state)) past.reload();
    if (!run || run !== queue.runs[0]) return;
    if (run.report?.names_left_out) offer.hidden = false;
    if (run.state === "refused") markAsked(run);
    // Choosing the same file again is no change to a field that still holds it.
    if (run.state === "changed" && file.files[0]?.name === run.name) file.value = "";
    if (run.state !== "running") results.firstChild.scrollIntoView({ block: "nearest" });
  }

  for (const control of controls) control.value = queue.options[control.name] ?? "";
  queue.addEventListener("change", showRuns, { signal });
  showOptions();
  showRuns();
  if (queue.runs[0]?.state === "refused") markAsked(queue.runs[0]);
  return h("div", { class: "narrow" },
    heading("Upload", "Add a log of answers, or a question bank. An answer that is stored already counts once."),
    h("div", { class: "stack" },
      h("form", { class: "card stack", novalidate: true, onsubmit },
        h("div", { class: "drop" }, field("File", file,
          "CSV, Excel, Parquet or JSON with learner_id, question_id and correct, and if you have them skills and timestamp. Or an export from Moodle, Canvas, ASSISTments, DataShop or an xAPI store. Up to 512 MiB, packed or not.")),
        offer, folded, inUse, fault,
        h("div", { class: "controls" },
          submitButton("Dry run", { name: "dry_run", class: null }),
          submitButton("Import"))),
      results, past));
}
