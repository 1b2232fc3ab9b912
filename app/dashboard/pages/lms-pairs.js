// The ids that a roster shows to be one person, and merging them.

import { actionButton, done, outcome, segment } from "../actions.js";
import { get, post } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { live } from "../live.js";
import { card, linkTo, table } from "../parts.js";

const MATCHED_BY = { email: "their email address", sis_id: "their school id", username: "their user name", number: "their number in the LMS, which may be chance" };
const REMARK = "The roster gives both ids for one pupil. Some LMSs let pupils change their email address, so untick a pair that looks wrong.";

export function pairs(signal, changed) {
  const list = live({ signal, load: () => get("admin/pairs"), draw });
  const result = outcome();

  // Also after a refusal, which means that the list is out of date.
  const change = (action) => result.run(() => action().finally(() => Promise.all([list.reload(), changed()])));

  const merge = (chosen) => change(async () => {
    if (!chosen.length) throw new Error("Tick the pairs to merge.");
    const { merged } = await post("admin/pairs/merge", { pairs: chosen.map(({ learner, other }) => ({ learner_id: learner.learner_id, other_id: other.learner_id })) });
    return done(`Merged ${counted(merged, "pair")}. `, actionButton("Undo", () => undo(chosen)));
  });

  const undo = (merged) => change(async () => {
    for (const { other } of merged.toReversed()) await post(`learners/${segment(other.learner_id)}/unmerge`);
    return done(`Separated ${counted(merged.length, "pair")}, which will not be offered again.`);
  });

  function draw({ pairs: all }) {
    if (!all.length) return null;
    const boxes = all.map(({ learner, other, matched_by }) =>
      h("input", { type: "checkbox", checked: matched_by !== "number", "aria-label": `Merge ${other.learner_id} into ${learner.name ?? learner.learner_id}`, onchange: label }));
    const chosen = () => all.filter((_, n) => boxes[n].checked);
    const submit = actionButton("Merge", () => merge(chosen()), { class: "primary" });

    function label() {
      submit.textContent = `Merge ${counted(chosen().length, "pair")}`;
    }

    label();
    return card("One person, two ids", REMARK,
      table("Pairs", { Pupil: "", "Also stored as": "" }, all.map(({ learner, other, matched_by }, n) => [
        h("div", { class: "check" }, boxes[n], person(learner)),
        person(other, `, by ${MATCHED_BY[matched_by]}`),
      ])),
      h("div", { class: "footer" }, submit));
  }

  return [list, result];
}

const person = ({ learner_id, name, interactions }, more) =>
  h("div", {}, linkTo("learner", learner_id, "pair", name ?? learner_id),
    h("small", { class: "quiet name" }, name && `${learner_id} · `, counted(interactions, "answer"), more));
