// Buttons and forms that change something.

import { fill, h } from "./dom.js";
import { notify } from "./notices.js";
import { button, failure } from "./parts.js";
import { sessionToken } from "./session.js";

/** The second click of a double click may land on a button that the first has put there. */
const single = (handler) => (event) => (event.detail > 1 ? event.preventDefault() : handler(event));

export const actionButton = (label, onclick, attributes) => button(label, single(onclick), attributes);

/**
 * A region for the outcome of changes. `run(change)` shows what the change returns or throws. A failure
 * becomes a notice if the region has left the page, or is one that a refresh may take away: `passing`
 * then says what failed.
 */
export function outcome(passing) {
  const region = h("div", { class: "outcome", "aria-live": "polite" });
  let busy = false;

  async function run(change) {
    if (busy) return;
    busy = true;
    const token = sessionToken();
    fill(region);
    try {
      fill(region, await change());
    } catch (error) {
      const inPlace = region.isConnected && !passing;
      fill(region, inPlace && failure(error));
      if (!inPlace && token === sessionToken() && error.code !== "given_up") notify(`${passing ?? "Your last change failed."} ${error.message}`);
    }
    busy = false;
    if (region.hasChildNodes()) region.scrollIntoView({ block: "nearest" });
  }

  return Object.assign(region, { run });
}

/** `submit` is given the form's data. */
export function form(submit, ...content) {
  const result = outcome();

  function onsubmit(event) {
    event.preventDefault();
    result.run(() => submit(new FormData(event.target)));
  }

  return h("form", { class: "stack", onsubmit }, content, result);
}

export const submitButton = (label, attributes) => h("button", { class: "primary", onclick: single(() => {}), ...attributes }, label);
export const done = (...content) => h("p", { class: "done" }, content);
export const warning = (...content) => h("p", { class: "failure" }, content);

/** An id as a step of a path. */
export function segment(id) {
  if (/^\.\.?$/.test(id)) throw new Error(`A browser cannot ask for the id “${id}”.`);
  return encodeURIComponent(id);
}
