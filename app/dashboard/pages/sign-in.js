import { h } from "../dom.js";
import { failure, field } from "../parts.js";

export function signInPage(signIn, error) {
  const input = h("input", { type: "password", required: true });

  function onsubmit(event) {
    event.preventDefault();
    signIn(input.value.trim());
  }

  return h("form", { class: "card sign-in stack", onsubmit },
    h("div", {}, h("h1", {}, "Sign in"), h("p", { class: "quiet" }, "See who needs help with what.")),
    field("Key", input),
    error && failure(error),
    h("button", { class: "primary" }, "Sign in"),
    h("small", { class: "quiet" },
      "If your LMS has a link to this, use that: it needs no key. An admin makes keys under Manage. On a first start, the service's log says where the admin key is."));
}
