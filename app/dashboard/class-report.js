// The class report. Of a large course it counts those who answered last or, on request, everyone.

import { get } from "./api.js";
import { ofThisCourse } from "./courses.js";
import { h } from "./dom.js";
import { count, moment } from "./format.js";
import { button } from "./parts.js";
import { sessionToken } from "./session.js";

/** A report lists no more, however many it counts. */
export const MAX_ROWS = 1000;
const KEPT = 4;
// Counting everyone can take minutes, so its reports outlast the page, by session, course and request.
const counts = new Map();

/** `signal` ends a quick report. A count of everyone goes on until `left`. */
export async function classReport(asked, { offset = 0, limit, everyone }, signal, left) {
  if (!everyone) return get("reports/class", { ...asked, offset, limit }, signal);
  // What is kept shows only while the session and the course are good.
  await get("groups", {}, signal);
  const name = JSON.stringify([sessionToken(), ofThisCourse("count"), asked]);
  if (!counts.has(name)) {
    if (counts.size === KEPT) counts.delete(counts.keys().next().value);
    const began = Date.now();
    const counting = get("reports/class", { ...asked, everyone: true, limit: MAX_ROWS }, left).then((report) => ({ ...report, began }));
    counts.set(name, counting);
    counting.catch(() => counts.get(name) === counting && counts.delete(name));
  }
  const report = await counts.get(name);
  return { ...report, rows: report.rows.slice(offset, offset + limit) };
}

/** Says whom a report counts. `choose` gets the address's new value of `everyone`, and loads anew. */
export function coverage({ learners, counted, began }, choose) {
  const choice = (label, everyone, key = "count") => button(label, async () => {
    counts.clear();
    await choose(everyone);
    // The button went away with the old figures.
    if (document.activeElement === document.body) document.querySelector('[data-key="count"]')?.focus();
  }, { "data-key": key });

  const note = (text, ...buttons) => h("div", { class: "note controls" }, h("p", {}, text), buttons);
  if (began) {
    return note(`All ${count(learners)} learners, as counted at ${moment(began)}. New answers do not show.`,
      choice("Count again", 1), choice("Follow new answers", null, "follow"));
  }
  return counted < learners &&
    note(`These counts and names are of the ${count(counted)} learners who answered last.`, choice(`Count all ${count(learners)}`, 1));
}

export const COUNTING = "Counting every learner. In a very large course this takes minutes.";
