// The course's imports, each with its undo.

import { actionButton, done, outcome } from "../actions.js";
import { get, inCourse, request } from "../api.js";
import { h } from "../dom.js";
import { counted, moment } from "../format.js";
import { live } from "../live.js";
import { badge, card, nothing, table } from "../parts.js";

const STATUS = { unfinished: "Running, or cut short", undoing: "Partly undone" };
const called = ({ name, format, undoable }) => (undoable ? name ?? `One learner's ${format}` : "Before the upgrade");

function taken({ answers, learners, names, questions, regraded, retimed, withdrawn, edits }) {
  const parts = [[answers, "answer"], [learners, "learner"], [names, "name"], [questions, "question"],
    [regraded, "regrade"], [retimed, "corrected time"], [withdrawn, "voiding"], [edits, "catalogue change"]];
  return parts.filter(([number]) => number).map((part) => counted(...part)).join(", ") || "nothing";
}

const staying = ({ shared }) => (shared ? `Another import also has ${counted(shared, "answer")} of it, which will stay.` : "");

/** `onundo` is given the id of an import that has been undone. */
export function history(signal, onundo) {
  const load = () => get("admin/imports", {}, signal);
  const [list, result] = [live({ signal, load, draw }), outcome()];

  const undo = (id) => result.run(async () => {
    // Learners may have answered since the list was drawn.
    const now = (await load()).imports.find(({ import_id }) => import_id === id);
    if (now && !confirm(`Undo ${called(now)}? This takes back ${taken(now)}. Later answers stay. ${staying(now)}`.trim())) return null;
    const undone = await request("DELETE", inCourse(`admin/imports/${id}`)).finally(list.reload);
    onundo(id);
    list.querySelector("[tabindex]")?.focus();
    return done(`Undid ${called(undone)}, and took back ${taken(undone)}.`);
  });

  function row(each) {
    const { import_id, undoable, status, started_at } = each;
    return [
      [h("span", { class: "name", dir: "auto" }, called(each)), STATUS[status] && badge(STATUS[status]), undoable && h("small", { class: "quiet" }, moment(started_at))],
      undoable ? [taken(each), h("small", { class: "quiet" }, staying(each))] : `${counted(each.answers, "answer")}, which cannot be undone`,
      undoable && actionButton("Undo", () => undo(import_id), { "aria-label": `Undo: ${called(each)}, ${moment(started_at)}`, "data-key": import_id }),
    ];
  }

  function draw({ imports }) {
    return card("Past files", null, imports.length ? table("Past files", { File: "", "An undo takes back": "", Action: "end" }, imports.map(row)) : nothing("None yet."));
  }

  return Object.assign(h("div", { class: "stack" }, result, list), { reload: list.reload });
}
