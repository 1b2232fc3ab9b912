// The service words a refusal for programs and the command line too. A page shows it by one rule:
// an input goes by its label, and a sentence of advice that needs a route or a command is left out.

/** What a message quotes is the user's own text, and stays as it is. */
export const QUOTED = String.raw`(?<![\p{L}\d])(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")`;
const SENTENCE = new RegExp(String.raw`(?:${QUOTED}|[^.]|\.(?!\s))+(?:\.\s+)?`, "gu");
const CODE = /`|\b(GET|PUT|POST|PATCH|DELETE) \//;
// How the service's validation begins.
const TYPE = /^(String|Input|List|Value) (?=should)/;

const isForPrograms = (sentence) => CODE.test(sentence.replace(new RegExp(QUOTED, "gu"), ""));
const labelOnPage = (field) => document.querySelector(`.field > [name="${CSS.escape(field)}"]`)?.previousElementSibling.textContent;

/** `field` is the input at fault, whose name may begin `detail`. The first sentence gives the cause. */
export function forPeople(detail, field, label = field && labelOnPage(field)) {
  const named = Boolean(field) && detail.startsWith(`${field}: `);
  const [cause = "", ...advice] = (named ? detail.slice(field.length + 2) : detail).match(SENTENCE) ?? [];
  const text = [cause, ...advice.filter((sentence) => !isForPrograms(sentence))].join("").trim();
  if (!named) return text;
  return (label ? `“${label}”: ` : "") + text.replace(TYPE, label ? "It " : "What you entered ").replace(" after validation", "");
}
