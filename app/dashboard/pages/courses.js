// Making, renaming and deleting courses.

import { actionButton, done, form, outcome, segment, submitButton } from "../actions.js";
import { DEFAULT_COURSE, course, ownCourses, ownRights, query, request } from "../api.js";
import { courseAddress } from "../courses.js";
import { fill, h } from "../dom.js";
import { live } from "../live.js";
import { address, card, field, select, table } from "../parts.js";
import { managePage } from "./manage.js";

const path = (id) => `courses/${segment(id)}`;
const slug = (name) => name.normalize().toLowerCase().replace(/[^\p{L}\p{M}\p{N}]+/gu, "-").replace(/^-|-$/g, "");

export function coursesPage(_, { signal }) {
  const list = live({ signal, load: () => Promise.all([ownCourses(), ownRights()]), draw });
  const source = select({}, []);
  const [maker, result] = [newCourse(source), outcome()];

  const learn = (id, box) => result.run(async () => {
    await request("PUT", path(id), { learn: box.checked }).catch((error) => {
      box.checked = !box.checked;
      throw error;
    });
    return done(box.checked ? `${id} now learns from its answers.` : `${id} is now retrained only on request.`);
  });

  const retain = (id, input) => input.reportValidity() && result.run(async () => {
    await request("PUT", path(id), { retention: Number((input.value / 100).toPrecision(12)) });
    return done(`In ${id}, a review is now due when the chance of recall falls to ${input.value}%.`);
  });

  // Names are in the switcher too, so these two load the page again.
  const rename = (id, old) => result.run(async () => {
    const name = prompt(`A new name for ${id}:`, old ?? "");
    if (name === null) return;
    await request("PUT", path(id), { name: name.trim() || null });
    location.reload();
  });

  const remove = (id) => result.run(async () => {
    const typed = prompt(`This deletes the course for good, with all its learners, answers and models. To go on, type its id: ${id}`);
    if (typed === null) return;
    if (typed !== id) throw new Error(`Nothing was deleted: the course's id is ${id}.`);
    await request("DELETE", path(id) + query({ confirm: id }));
    if (id === course()) history.replaceState(null, "", courseAddress(DEFAULT_COURSE, address("courses")));
    location.reload();
  });

  function draw([courses, rights]) {
    const unlimited = rights.courses === null;
    fill(source, h("option", { value: "" }, "Nothing: an empty course"),
      courses.map(({ course_id: id, name }) => h("option", { value: id, selected: id === source.value }, name ? `${name} (${id})` : id)));
    const row = ({ course_id: id, name, learn: learns, retention }) => [
      [h("a", { href: courseAddress(id, address("class")), dir: "auto" }, name || id), name && h("small", { class: "quiet" }, id)].filter(Boolean),
      h("label", { class: "check" }, h("input", { type: "checkbox", checked: learns, "aria-label": `Learns by itself: ${id}`, onchange: ({ target }) => learn(id, target) })),
      h("input", {
        type: "number", min: 70, max: 99, step: "any", required: true, value: Number((retention * 100).toPrecision(12)),
        "aria-label": `Retention, in per cent: ${id}`, onchange: ({ target }) => retain(id, target),
      }),
      h("div", { class: "controls row-actions" },
        actionButton("Rename", () => rename(id, name), { "aria-label": `Rename: ${id}` }),
        unlimited && id !== DEFAULT_COURSE && actionButton("Delete", () => remove(id), { "aria-label": `Delete: ${id}` })),
    ];
    return [
      unlimited && maker,
      card("Your courses", !unlimited && "Only a key for all courses can make or delete one.", result,
        table("Courses", { Course: "", "Learns by itself": "learns", "Retention, %": "retention", Actions: "end" }, courses.map(row)),
        h("p", { class: "quiet footer" }, "A review falls due when the chance of recall is down to the retention. Higher means more reviews.")),
    ];
  }

  return managePage("courses", "Each course has its own learners, questions, classes and models.", list);
}

function newCourse(source) {
  const id = h("input", { maxlength: 512, placeholder: "algebra-1" });
  const name = h("input", { required: true, maxlength: 512, placeholder: "Algebra 1", oninput: () => (id.placeholder = slug(name.value)) });

  async function make() {
    const own = id.value.trim().normalize() || slug(name.value);
    if (!own) throw new Error("Give the course an id.");
    if ((await ownCourses()).some(({ course_id }) => course_id === own)) throw new Error(`There is a course with the id ${own} already. Give another id.`);
    await request("PUT", path(own), { name: name.value.trim(), copy_from: source.value || null });
    location.assign(courseAddress(own, address("upload")));
  }

  return card("New course", null, form(make,
    field("Name", name), field("Id", id, "For addresses and the API. Left empty, it is made from the name."),
    field("Start from", source, "It takes that course's questions, skills, difficulties and model, and none of its learners."),
    h("div", { class: "controls" }, submitButton("Make the course"))));
}
