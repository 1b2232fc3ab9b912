// A learner's own page. It links nowhere, as their session may read nothing else.

import { segment } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, counted, day, points } from "../format.js";
import { isJudged } from "../heat-map.js";
import { live } from "../live.js";
import { UNTAGGED, badge, bar, card, heading, nothing, statusClass, table } from "../parts.js";
import { attention, isDue, practisedOf, statusOf, whyDone } from "../standing.js";

const RECOMMENDED = 3;
const ACTIONS = { stuck: "Ask your teacher about", struggling: "Go over", due: "Review" };
const STATUSES = {
  "too little evidence": "Just started", struggling: "Needs practice", learning: "Getting there", mastered: "Mastered", "was mastered": "Time to review",
};
// The service's own sentences are for a teacher.
const REASONS = {
  prerequisite: ({ needed_by }) => `You need it for ${needed_by}.`,
  probe: () => "See whether you can skip ahead.",
  stuck: () => "These are easier, to get you going again.",
  break: ({ stuck_on }) => `Take a break from ${stuck_on}.`,
};
const DONE = { "enough for now": "That is enough for now. Come back in a few hours.", "goal mastered": "You have mastered every skill. Well done!" };

const called = (skill) => h("bdi", { class: "name" }, skill === UNTAGGED ? "Other questions" : skill);

export function ownPage(_, { learner_id, signal }) {
  async function load(signal) {
    const read = (what, values) => get(`learners/${segment(learner_id)}/${what}`, values, signal);
    const [{ skills }, cards, { name }] = await Promise.all([read("skills"), read("reviews", { limit: 1 }), read("interactions", { limit: 1 })]);
    const advice = await read("recommendations", { strategy: skills.length ? "learn" : "target", limit: RECOMMENDED });
    return { name, skills, cards, advice };
  }

  return h("div", { class: "narrow own" }, heading("Your progress"), live({ signal, seconds: 15, load, draw }));
}

function draw({ name, skills, cards, advice }) {
  const practised = practisedOf(skills);
  const untouched = skills.filter(({ answers, inferred }) => !answers && !inferred).length;
  return [
    // On a shared computer, the next pupil can tell that the page is not theirs.
    name && h("p", { class: "quiet name" }, "Signed in as ", h("bdi", {}, name)),
    card("What to do next", null, attention(practised, cards, ACTIONS, called), nextQuestions(advice, cards)),
    card("Your skills", practised.length > 0 && "Mastery is your chance of getting a new question right. Your latest answers count most.",
      practised.length ? table("Skills that you have practised", { Skill: "", Mastery: "number" }, practised.map(skillRow))
        : nothing("Your skills will show here once your answers have arrived."),
      practised.length > 0 && untouched > 0 && h("p", { class: "quiet footer" }, `${counted(untouched, "more skill")} to come.`)),
  ];
}

function nextQuestions(advice, cards) {
  const [first] = advice.recommendations;
  if (!first) return nothing(whyDone(advice, cards, DONE, "There is nothing to practise just now."));
  const topics = new Set(advice.recommendations.map(({ skill, question_id }) => (skill && skill !== UNTAGGED ? skill : question_id)));
  return h("div", { class: "next" },
    h("p", {}, h("strong", {}, "Practise next"), ". ", REASONS[first.reason_code]?.(first.reason_values)),
    h("ul", { class: "items", "aria-label": "To practise" }, [...topics].map((topic) => h("li", {}, called(topic)))));
}

function skillRow(own) {
  const kind = statusClass(statusOf(own));
  return [
    [called(own.skill), " ", badge(STATUSES[statusOf(own)], kind),
      h("small", { class: "quiet" }, `${count(own.right)} right of ${counted(own.answers, "answer")}`,
        own.due_at && !isDue(own) && `. Review it on ${day(own.due_at)}.`)],
    isJudged(own) ? bar(own.mastery, `${points(own.mastery)}%`, kind) : "–",
  ];
}
