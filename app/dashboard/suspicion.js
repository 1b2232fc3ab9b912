// Why a question may be keyed wrongly, in a teacher's words.

import { h } from "./dom.js";
import { count, percent } from "./format.js";
import { card } from "./parts.js";

export function sign({ rarely_right, success_rate, stronger_rate, weaker_rate }) {
  if (rarely_right) return `${success_rate ? "Hardly anyone" : "Nobody"} is right`;
  if (stronger_rate === null) return "Few are right";
  if (stronger_rate < weaker_rate) return "Stronger learners do worse on it";
  return "Few are right, even of the stronger learners";
}

/** From the analysis of one question. */
export function suspicion({ suspect: [found], median_success_rate }, { admin, limited }) {
  if (!found) return null;
  const { attempts, success_rate, stronger_rate, weaker_rate } = found;
  return card("It may be keyed wrongly", `${sign(found)}. This is judged on ${limited ? "all your classes" : "the whole course"}.`,
    h("ul", { class: "items" },
      h("li", {}, `${percent(success_rate)} of ${count(attempts)} learners were marked right at the first attempt. On a typical question here, ${percent(median_success_rate)} are.`),
      success_rate > 0 && stronger_rate !== null && h("li", {},
        `Of the learners who do better on other questions, ${percent(stronger_rate)} were marked right, and of the weaker ones ${percent(weaker_rate)}. On a sound question the stronger ones do clearly better.`)),
    h("p", { class: "footer" }, "Check which answer your quiz marks as right. If it is the right one, the question may just be hard or misleading. ",
      admin ? "If not, mend the quiz, and then correct the results below." : "If not, mend the quiz, and ask an admin to correct the results."));
}
