// The questions that need a look, and those that are out of use.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, counted, percent } from "../format.js";
import { live } from "../live.js";
import { address, bar, card, heading, nothing, question, table } from "../parts.js";
import { sign } from "../suspicion.js";
import { skillGaps } from "./skill-gaps.js";

const [FIRST, PAGE, MOST] = [10, 100, 1000];
const COLUMNS = { Question: "", Right: "number", Attempts: "number wide-only" };

export const questionsPage = (asked, { signal, limited, admin }) => [
  heading("Questions", `Judged by each learner's first attempt${limited ? ", in your classes" : ""}. Of very many learners, a random sample counts.`,
    ...(admin ? [h("a", { class: "button", href: address("tags") }, "Tag the questions")] : [])),
  h("div", { class: "stack" },
    live({ signal, load: () => get("questions/analysis", { limit: asked.suspects === "all" ? MOST : FIRST }), draw }),
    live({ signal, load: () => get("skills"), draw: skillGaps }),
    live({ signal, load: () => get("questions", { status: ["void", "retired"], limit: PAGE, cursor: asked.after }), draw: outOfUse })),
];

const row = (each) => [question(each), bar(each.success_rate, percent(each.success_rate)), count(each.attempts)];

function draw(analysis) {
  if (!analysis.questions) return card("Too few answers yet", null, nothing("A question shows here once 10 learners have tried it."));
  return [suspects(analysis), ranking(analysis)];
}

function outOfUse({ questions, next_cursor }) {
  return questions.length > 0 && card("Void and retired", "The tutor offers none of these, and a void question's answers do not count.",
    table("Void and retired questions", { Question: "" }, questions.map((each) => [question(each, "out of use")])),
    next_cursor && h("p", { class: "footer" }, h("a", { href: address("questions", { after: next_cursor }) }, "Show the next")));
}

function suspects({ questions, checked, suspects, suspect }) {
  const clean = checked
    ? `None of the ${counted(checked, "question")} that could be checked looks wrongly keyed.`
    : "Too few learners have tried these questions to tell.";
  return card("May be keyed wrongly",
    "Open a question to see why it is here, and check which answer is marked as right. A sound question can land here by chance, and a wrong key can go unnoticed, most easily in a small class.",
    suspects ? table("Suspect questions", { ...COLUMNS, Sign: "" }, suspect.map((each) => [...row(each), sign(each)])) : nothing(clean),
    suspects > suspect.length && h("p", { class: "footer" },
      `These are ${count(suspect.length)} of ${count(suspects)} suspects.`,
      suspect.length < MOST && h("a", { href: address("questions", { suspects: "all" }) }, "Show all suspects")),
    checked > 0 && checked < questions && h("p", { class: "quiet footer" }, `Not checked: ${counted(questions - checked, "other question")}, whose results so far would fit a wrong key too.`));
}

function ranking({ questions, hardest, easiest }) {
  const among = `Of ${counted(questions, "question")} with 10 attempts or more.`;
  if (questions <= 2 * FIRST) {
    const rest = easiest.slice(0, questions - hardest.length).reverse();
    return card("From hardest to easiest", among, table("The questions, hardest first", COLUMNS, [...hardest, ...rest].map(row)));
  }
  return h("div", { class: "columns even" },
    card("Hardest", among, table("The hardest questions", COLUMNS, hardest.slice(0, FIRST).map(row))),
    card("Easiest", among, table("The easiest questions", COLUMNS, easiest.slice(0, FIRST).map(row))));
}
