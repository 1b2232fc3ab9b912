// What several pages are made of.

import { query } from "./api.js";
import { h, svg } from "./dom.js";
import { capital } from "./format.js";

/** The skill of the questions that have none. */
export const UNTAGGED = "(untagged)";

export const address = (page, values = {}) => `#/${page}${query(values)}`;
export const addressValues = () => new URLSearchParams(location.hash.replace(/^[^?]*/, ""));

// The pages that a class page leads to carry its view in their address, for their link back.
const CLASS_VIEW = ["group", "all", "search", "by", "order", "page", "columns", "everyone"];
export const classView = () => Object.fromEntries([...addressValues()].filter(([name]) => CLASS_VIEW.includes(name)));

/** To the page of a learner, skill or question. `place` tells apart two links to it, for the focus. */
export const linkTo = (page, id, place = "", text = id) =>
  h("a", { class: "name", href: address(page, { id, ...classView() }), dir: "auto", "data-key": `${place} ${page} ${id}` }, text);

/** By name, or else by id. Two who share a name show their ids too. */
export const learnerLink = ({ learner_id, name, namesake }, place) => [
  Object.assign(linkTo("learner", learner_id, place, name ?? learner_id), name && { title: learner_id }),
  namesake && [" ", h("small", { class: "quiet name", dir: "auto" }, learner_id)],
];

export const heading = (title, remark, ...controls) =>
  h("div", { class: "heading" },
    h("div", {}, h("h1", {}, title), remark && h("p", { class: "quiet" }, remark)),
    controls.some(Boolean) && h("div", { class: "controls" }, controls));

export const card = (title, remark, ...content) =>
  h("section", { class: "card", "aria-label": title },
    h("h2", {}, title), remark && h("p", { class: "quiet remark" }, remark), content);

/** Each tile is a label, a value and perhaps a remark. */
export const tiles = (...all) =>
  h("dl", { class: "tiles" }, all.filter(Boolean).map(([label, value, remark]) =>
    h("div", {}, h("dt", {}, label), h("dd", { class: "value" }, value),
      remark && h("dd", { class: "quiet" }, remark))));

export const scrolling = (label, content, kind = "") =>
  h("div", { class: `scroll ${kind}`, tabindex: 0, role: "group", "aria-label": label, "data-key": label }, content);

/** `columns` maps each title to the class of its cells. */
export function table(label, columns, rows) {
  const kinds = Object.values(columns);
  return scrolling(label, h("table", { class: "list" },
    h("thead", {}, h("tr", {}, Object.keys(columns).map((title, n) => h("th", { scope: "col", class: kinds[n] }, title)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, n) => h("td", { class: kinds[n] }, cell)))))));
}

export const field = (label, control, hint) =>
  h("label", { class: "field" }, h("span", {}, label), control, hint && h("small", { class: "quiet" }, hint));

// Enter in a field would send the form again, and might replace the value before it was copied.
export const toCopy = (value) =>
  h("input", { value, readonly: true, onfocus: ({ target }) => target.select(), onkeydown: (event) => event.key === "Enter" && event.preventDefault() });

/** `choices` are pairs of a value and its label. */
export const select = (attributes, choices, chosen) =>
  h("select", attributes, choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, "data-key": label, ...attributes }, label);

/** One button for each pair of a value and its label. */
export const segments = (name, choices, chosen, onchoice) =>
  h("div", { class: "segments", role: "group", "aria-label": name }, choices.map(([value, label]) =>
    button(label, () => onchoice(value), { "aria-pressed": String(value === chosen) })));

export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);
export const statusClass = (status) => status.replaceAll(" ", "-");
export const statusBadge = (status) => badge(capital(status), statusClass(status));

export const bar = (share, text, kind = "") => [
  svg("svg", { class: `bar ${kind}`, "aria-hidden": "true" },
    svg("rect", { width: "100%", height: "100%" }),
    svg("rect", { width: `${share * 100}%`, height: "100%" })),
  h("span", {}, text),
];

/** Of a question that is out of use. */
export const marks = (about) => ["void", "retired"].map((flag) => about[flag] && [" ", badge(capital(flag), "notice")]);

/** A long text is cut short, and the question's page has all of it. An id never is. */
export const question = ({ question_id, text, skills, ...about }, place) => [
  h("div", { class: text ? "clamp" : "clamp whole", dir: "auto" }, linkTo("question", question_id, place, text || question_id)),
  h("small", { class: "quiet name" }, [...(text ? [question_id] : []), ...skills].join(" · "), marks(about)),
];

export const nothing = (text) => h("p", { class: "nothing" }, text);
export const waiting = (text = "Loading…") => h("p", { class: "nothing waiting", role: "status" }, text);
export const failure = (error) => h("p", { class: "failure", role: "alert" }, error.message);
