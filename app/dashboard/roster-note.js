// What a teacher should know about a class that follows an LMS's roster.

import { get } from "./api.js";
import { h } from "./dom.js";
import { counted, moment } from "./format.js";
import { address } from "./parts.js";

/** Nothing, for a class that was made by hand. */
export const rosterOf = ({ groups }, group, signal) =>
  groups.some(({ group_id, title }) => title && group_id === group) ? get("roster", { group }, signal) : null;

export const rosterNote = (roster, { admin }) => roster && [
  roster.error && h("p", { class: "note" }, `The roster could not be fetched. ${roster.error} `,
    roster.fetched_at && `The class is as it was on ${moment(roster.fetched_at)}.`),
  roster.unmerged > 0 && h("p", { class: "note" },
    `${counted(roster.unmerged, "learner")} ${roster.unmerged === 1 ? "has" : "have"} answers under another id, which are not shown here. `,
    admin ? h("a", { href: address("lms") }, "Merge them") : "An admin can merge them", "."),
];
