// Which course the address names, and the switcher. Another course is another page load, so
// nothing that was read from the former one can reach the screen.

import { DEFAULT_COURSE, course, query } from "./api.js";
import { h } from "./dom.js";
import { naturally } from "./format.js";
import { select } from "./parts.js";

export const courseAddress = (id, page) =>
  location.pathname + query({ course: id === DEFAULT_COURSE ? null : id }) + page;

let madeAt;

/** The name under which to keep something of this course. A course that is made again has another. */
export const ofThisCourse = (what) => `ktserve ${what} ${madeAt} ${course()}`;

/** If the address names no course and the key has no `default`, it gets the key's first course. */
export function settleCourse(courses) {
  const ids = courses.map(({ course_id }) => course_id);
  if (!new URLSearchParams(location.search).get("course") && ids.length && !ids.includes(DEFAULT_COURSE)) {
    history.replaceState(null, "", courseAddress(ids[0], location.hash));
  }
  madeAt = courses[ids.indexOf(course())]?.created_at;
  return ids.includes(course());
}

/** Nothing, if there is no other course to go to. */
export function switcher(courses, onchoice) {
  const names = courses.map(({ course_id, name }) => name || course_id);
  const shared = new Set(names.filter((name, n) => names.indexOf(name) !== n));
  const choices = courses
    .map(({ course_id }, n) => [course_id, shared.has(names[n]) ? `${names[n]} (${course_id})` : names[n]])
    .sort(([, a], [, b]) => naturally(a, b));
  if (!choices.some(([id]) => id === course())) choices.unshift([course(), "Choose a course"]);

  // It names this page's course until the page is left, as unsaved work may make the user stay.
  function onchange({ target }) {
    const chosen = target.value;
    target.value = course();
    onchoice(chosen);
  }

  return choices.length > 1 && select({ "aria-label": "Course", onchange }, choices, course());
}
