// Failures of work that has outlasted the place where it began. They stay in view on every page.

import { h } from "./dom.js";
import { button } from "./parts.js";

const region = document.querySelector("#notices");

/** It replaces a notice with the same words. A `link` leads to the page that says more. */
export function notify(text, link) {
  [...region.children].find(({ firstChild }) => firstChild.firstChild.data === text)?.remove();
  const notice = h("div", { class: "failure controls", role: "alert" }, h("p", {}, text, link && [" ", link]), button("Dismiss", () => notice.remove()));
  region.append(notice);
}

/** Those that lead to the page at this address. */
export const dismissLeadingTo = (href) => region.querySelectorAll(`a[href="${href}"]`).forEach((link) => link.closest(".failure").remove());

export const dismissAll = () => region.replaceChildren();
