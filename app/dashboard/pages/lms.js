// The LMSs that open this course, and the classes that follow their rosters.

import { actionButton, done, outcome, segment } from "../actions.js";
import { get, inCourse, request } from "../api.js";
import { h } from "../dom.js";
import { count, moment, naturally } from "../format.js";
import { live } from "../live.js";
import { address, card, table } from "../parts.js";
import { pairs } from "./lms-pairs.js";
import { registration } from "./lms-registration.js";
import { managePage } from "./manage.js";

export function lmsPage(_, { signal, allCourses }) {
  const list = live({ signal, load: () => get("admin/lti"), draw });
  const classes = live({ signal, load: () => get("groups"), draw: drawClasses });
  const result = outcome();

  const remove = (id, called) => confirm(`Remove ${called}? Its links stop working, and whoever came by them is signed out. Classes and answers stay.`) && result.run(async () => {
    await request("DELETE", inCourse(`admin/lti/${segment(id)}`));
    await list.reload();
    list.querySelector("[tabindex]")?.focus();
    return done(`Removed ${called}.`);
  });

  function row({ registration_id: id, name, issuer, site_url, client_id, deployment_id }) {
    const called = name || site_url || issuer;
    return [
      [called, h("small", { class: "quiet name" }, `Client ${client_id} · deployment ${deployment_id}`)],
      actionButton("Remove", () => remove(id, called), { "aria-label": `Remove: ${called}`, "data-key": id }),
    ];
  }

  function draw({ registrations }) {
    return registrations.length > 0 && card("Registrations", null, table("Registered LMSs", { LMS: "", Actions: "end" }, registrations.map(row)));
  }

  const page = managePage("lms", "Teachers and pupils open this course from a link in the LMS, with no key.",
    pairs(signal, classes.reload), classes, list, result,
    allCourses ? registration(list.reload) : card("Register an LMS", "Only a key for all courses can do this, as the service then calls the LMS."));
  page.classList.add("lms");
  return page;
}

function drawClasses({ groups }) {
  const rows = groups.filter(({ title }) => title).sort((a, b) => naturally(a.title, b.title)).map(({ group_id, title, learners, fetched_at, error }) => [
    [h("a", { href: address("class", { group: group_id }), dir: "auto" }, title),
      h("small", { class: "quiet" }, fetched_at ? `Roster of ${moment(fetched_at)}` : "No roster yet"),
      error && h("small", { class: "due" }, error)],
    count(learners),
  ]);
  return rows.length > 0 && card("Classes from the LMS", "A class is made when its teacher first opens its link.", table("Rosters", { Class: "", Learners: "number" }, rows));
}
