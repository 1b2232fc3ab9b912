// What the pages for classes, keys, LMSs and courses have in common.

import { h } from "../dom.js";
import { address, heading } from "../parts.js";

const SECTIONS = { classes: "Classes", keys: "Keys", lms: "LMS", courses: "Courses" };

export const managePage = (section, remark, ...content) =>
  h("div", { class: "narrow" },
    h("div", { class: "sections" }, Object.entries(SECTIONS).map(([page, title]) =>
      h("a", { href: address(page), "aria-current": page === section && "page" }, title))),
    heading(SECTIONS[section], remark),
    h("div", { class: "stack" }, content));
