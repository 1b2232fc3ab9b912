// The questions that need a look.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, counted, decimal, percent } from "../format.js";
import { live } from "../live.js";
import { bar, card, heading, nothing, question, table } from "../parts.js";

const COLUMNS = { Question: "", Right: "number", Attempts: "number wide-only" };

export const questionsPage = (_, { signal, limited }) => [
  heading("Questions", `Judged by each learner's first attempt${limited ? ", in your classes" : ""}.`),
  live({ signal, load: () => get("questions/analysis"), draw }),
];

const row = (each) => [question(each), bar(each.success_rate, percent(each.success_rate)), count(each.attempts)];

function draw({ questions, suspect, hardest, easiest }) {
  if (!questions) return card("Too few answers yet", null, nothing("A question shows here once 10 learners have tried it."));
  const among = `Of ${counted(questions, "question")} with enough attempts.`;
  return [
    card("May be keyed wrongly",
      "Strong learners miss these more often than weak ones: success on them has a negative correlation with success elsewhere. Check which answer is marked as right. With few attempts, a question can land here by chance.",
      suspect.length
        ? table("Suspect questions", { ...COLUMNS, Correlation: "number" }, suspect.map((each) => [...row(each), decimal(each.discrimination, 2)]))
        : nothing("No question looks wrongly keyed.")),
    h("div", { class: "columns even" },
      card("Hardest", among, table("The hardest questions", COLUMNS, hardest.map(row))),
      card("Easiest", among, table("The easiest questions", COLUMNS, easiest.map(row)))),
  ];
}
