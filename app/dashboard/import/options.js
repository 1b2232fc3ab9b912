// The options of an import, and its messages in their words.

import { h } from "../dom.js";
import { select } from "../parts.js";
import { QUOTED } from "../wording.js";

const ASK = ["", "Ask if it matters"];
const text = (placeholder) => ({ control: (name) => h("input", { name, placeholder }) });
const number = (limits) => ({ control: (name) => h("input", { name, type: "number", step: "any", min: 0, placeholder: "1", ...limits }) });
const choice = (...choices) => ({ choices: new Map(choices), control: (name) => select({ name }, choices) });
const yesOrNo = (no, yes) => choice(["", no], ["true", yes]);

const ENCODINGS = {
  "windows-1252": "Western European", "windows-1250": "Central European", "windows-1251": "Cyrillic", "windows-1253": "Greek",
  "windows-1254": "Turkish", "windows-1255": "Hebrew", "windows-1256": "Arabic", "windows-1257": "Baltic", "windows-1258": "Vietnamese",
  cp874: "Thai", cp932: "Japanese", gb18030: "Simplified Chinese", cp950: "Traditional Chinese", cp949: "Korean",
  "iso-8859-1": "Latin-1", "iso-8859-2": "Latin-2", "iso-8859-15": "Latin-9", "koi8-r": "Russian", macintosh: "Old Mac", cp850: "DOS",
  "utf-16-le": "UTF-16 without a byte-order mark", "utf-16-be": "UTF-16, big-endian",
};
const ZONES = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])];

// One that is `ofOneFile` would silently regrade or misname the answers of the next file.
// `typed` matches a value that a message gives without quotes.
export const OPTIONS = {
  names: { label: "Learners' names", ofOneFile: true, ...yesOrNo("Are left out", "Are stored") },
  overlap: { label: "Rows like stored answers", ofOneFile: true, ...choice(ASK, ["same", "Are the same answers"], ["new", "Are new answers"]) },
  restore_erased: { label: "Erased learners' answers", ofOneFile: true, ...yesOrNo("Stay away", "Are stored again") },
  dates: { label: "Order of dates", ...choice(ASK, ["day-first", "Day first"], ["month-first", "Month first"], ["year-first", "Year first"]) },
  language: { label: "Language of months", hint: "A code, such as pl", typed: /[\w-]+(?= for )/, ...text() },
  encoding: { label: "Encoding", ...choice(["", "Unicode"], ...Object.entries(ENCODINGS).map(([name, script]) => [name, `${script} (${name})`])) },
  timezone: { label: "Time zone", ...choice(["", "UTC, unless it matters"], ...ZONES.map((zone) => [zone, zone])) },
  row_order: { label: "Rows that no time orders", ...choice(ASK, ["oldest-first", "Oldest first"], ["newest-first", "Newest first"]) },
  skill_rows: { label: "Rows that differ only in skill", ...choice(ASK, ["merge", "Are one answer"], ["separate", "Are separate answers"]) },
  option_rows: { label: "Rows for each option of a question", ...choice(ASK, ["merge", "Are one answer"], ["separate", "Are separate answers"]) },
  skill_separator: { label: "Skill separator", ...text("|") },
  skip_bad_rows: { label: "A bad row", ...yesOrNo("Stops the import", "Is left out") },
  pass_mark: { label: "Pass mark", hint: "A share of the maximum, such as 0.5", ...number({ max: 1 }) },
  max_score: { label: "Maximum score", ...number() },
  sheet: { label: "Sheet of a workbook", ofOneFile: true, ...text() },
  learner: { label: "The only learner's id", ofOneFile: true, ...text() },
  quiz: { label: "Quiz's name", ofOneFile: true, ...text("The file's name") },
  skill_model: { label: "DataShop KC model", ...text() },
  scaffolding: { label: "ASSISTments scaffolding", ...yesOrNo("Is left out", "Is kept") },
  column: { label: "Columns", hint: "One a line", typed: /\w+=(?:\S*[^\s.,;)])?/, control: (name) => h("textarea", { name, rows: 2, placeholder: "learner_id=Pupil" }) },
};

export const described = (values) =>
  Object.entries(values).map(([name, value]) => `${OPTIONS[name].label}: ${OPTIONS[name].choices?.get(value) ?? value}`).join("; ");

/** A flag as the command line's messages give it: perhaps after "give", and with a value or a list of them. */
function mention([name, { choices, typed }]) {
  const known = [...(choices?.keys() ?? [])].filter(Boolean).map((each) => each.replaceAll("+", "\\+"));
  const value = `(?:${[QUOTED, ...(typed ? [typed.source] : known)].join("|")})(?![\\w/-])`;
  const pattern = `${QUOTED}|“[^”]*”|(?<![^\\s(])([Gg]ive |[Ll]eave out )?(--${name.replaceAll("_", "-")})(?![\\w-])(?: (${value}(?:(?:,| or) ${value})*))?`;
  return { name, pattern: new RegExp(pattern, "gu") };
}

const MENTIONS = Object.entries(OPTIONS).map(mention);
const VERBS = { "Give ": "Use ", "give ": "use ", "Leave out ": "Clear ", "leave out ": "clear " };
const VALUE = new RegExp(String.raw`${QUOTED}|(?<!\S)(?!or )[^\s,]+`, "gu");

/** The message with each flag and value as the form has them, and the names of those options. */
export function reworded(message) {
  const named = new Set();
  const text = MENTIONS.reduce((sofar, { name, pattern }) => sofar.replace(pattern, (all, verb, flag, given) => {
    if (!flag) return all;
    named.add(name);
    const { label, choices } = OPTIONS[name];
    const values = (given ?? (choices?.has("true") ? "true" : "")).replace(VALUE, (each) => `“${choices?.get(each) ?? each.replace(/^(['"])(.*)\1$/, "$2")}”`);
    return (VERBS[verb] ?? "") + (values ? `“${label}: ${values.slice(1)}` : `“${label}”`);
  }), message);
  return { text, named };
}
