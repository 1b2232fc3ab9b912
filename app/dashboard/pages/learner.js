// One learner: what to do next, each skill, mastery over time, and the latest answers.

import { get } from "../api.js";
import { masteryChart } from "../charts.js";
import { backToClass, remember } from "../class-view.js";
import { h } from "../dom.js";
import { count, counted, day, moment, percent, points } from "../format.js";
import { isJudged } from "../heat-map.js";
import { REFUSALS, live } from "../live.js";
import {
  address, addressValues, badge, bar, card, classView, heading, linkTo, nothing, question, segments, statusBadge, statusClass, table, tiles,
} from "../parts.js";
import { attention, isDue, practisedOf, statusOf, wasMastered, whyDone } from "../standing.js";

const [FIRST_LINES, MAX_LINES] = [3, 5];
const [RECOMMENDED, RECENT, PASSED] = [3, 8, 100];
const ACTIONS = { stuck: "Help in person with", struggling: "Go over", due: "Review" };
const STRATEGIES = [["learn", "Next to learn"], ["target", "Right level"], ["weakest", "Weakest skills"], ["review", "Review"]];
const DONE = { "enough for now": "Enough for now. There will be more after a break of some hours.", "goal mastered": "Every skill is mastered or inferred.", "nothing due": "Nothing is due for review." };
const OUTSIDE = "No learner in your classes has this id. It may be mistyped, or the learner may have moved.";

export function learnerPage({ id = "", strategy, ticked }, session) {
  const back = backToClass(session);
  // Browsers take these for steps in a path, however they are encoded.
  if (/^\.{0,2}$/.test(id)) return [back, heading(id || "Learner", "A browser cannot ask for a learner with this id. The API can.")];

  const lines = new Map(addressValues().getAll("plot").slice(0, MAX_LINES).map((skill, style) => [skill, style]));
  const [title, remark] = [h("span", { dir: "auto" }, id), h("span", { class: "name", dir: "auto" })];
  const callBy = (name) => ([title.textContent, remark.textContent] = name ? [name, id] : [id, ""]);
  const page = live({ signal: session.signal, seconds: 5, load, draw, refused: OUTSIDE });

  async function load(signal) {
    const read = (what, values) => get(`learners/${encodeURIComponent(id)}/${what}`, values, signal);
    const [{ skills, interactions }, { name, interactions: latest }] = await Promise.all([read("skills"), read("interactions", { order: "newest", limit: RECENT })])
      .catch((error) => {
        if (REFUSALS.includes(error.status)) callBy(null);
        throw error;
      });
    callBy(name);
    if (!interactions) return { interactions, name };
    const practised = practisedOf(skills);
    const passed = skills.filter(({ answers, inferred }) => inferred && !answers);
    for (const name of lines.keys()) if (!skills.some(({ skill }) => skill === name)) lines.delete(name);
    if (!ticked && !lines.size) practised.slice(0, FIRST_LINES).forEach(({ skill }, n) => lines.set(skill, n));
    const [advice, cards, recent, { points: trajectory }] = await Promise.all([
      read("recommendations", { strategy: strategy ?? (skills.length ? "learn" : "target"), limit: RECOMMENDED }),
      read("reviews", { limit: 1 }),
      withQuestions(latest),
      lines.size ? read("trajectory", { skill: [...lines.keys()], points: 100 }) : { points: [] },
    ]);
    return { interactions, practised, passed, untouched: skills.length - practised.length - passed.length, advice, cards, recent, trajectory };
  }

  function changed() {
    remember("learner", { id, ...classView(), strategy, ticked, plot: ticked && [...lines.keys()] });
    page.reload();
  }

  function toggle(skill) {
    ticked = 1;
    if (!lines.delete(skill)) {
      if (lines.size === MAX_LINES) lines.delete(lines.keys().next().value);
      lines.set(skill, [...Array(MAX_LINES).keys()].find((style) => ![...lines.values()].includes(style)));
    }
    changed();
  }

  function recommendBy(name) {
    strategy = name;
    changed();
  }

  const skillRow = (own) => [
    h("div", { class: "check" },
      h("input", { type: "checkbox", checked: lines.has(own.skill), "aria-label": `Plot ${own.skill}`, "data-key": `plot ${own.skill}`, onchange: () => toggle(own.skill) }),
      h("div", {}, linkTo("skill", own.skill, "skills"), " ", own.stuck ? badge("Stuck", "struggling") : own.inferred ? badge("Inferred") : statusBadge(statusOf(own)),
        h("small", { class: "quiet" }, `${count(own.right)} right of ${counted(own.answers, "answer")}, on ${counted(own.questions, "different question")}`),
        own.due_at && h("small", { class: "quiet" }, own.mastered_at ? `Mastered on ${day(own.mastered_at)}` : "Mastered once",
          isDue(own) ? h("span", { class: "due" }, ", due for review") : `, next review on ${day(own.due_at)}`))),
    isJudged(own)
      ? [bar(own.mastery, `${points(own.mastery)}%`, statusClass(statusOf(own))), h("small", { class: "quiet" }, `${points(own.low)} to ${points(own.high)}%`)]
      : "–",
  ];

  function draw({ interactions, name, practised, passed, untouched, advice, cards, recent, trajectory }) {
    if (!interactions) {
      if (name) return card("No answers yet", null, nothing("This learner has not answered under this id."));
      return card("No answers under this id", null, nothing([
        "The id may be mistyped, or this learner has not answered yet. ",
        h("a", { href: address("class", { search: id.slice(0, Math.max(id.length >> 1, 3)) }) }, "Search for ids like it"), ".",
      ]));
    }
    const having = (status) => count(practised.filter((own) => own.status === status && !wasMastered(own)).length);
    const faded = practised.filter(wasMastered).length;
    return [
      card("What to do next", null, attention(practised, cards, ACTIONS, (skill, action) => linkTo("skill", skill, action)),
        practised.length + untouched > 0 && segments("Choose questions by", STRATEGIES, advice.strategy, recommendBy),
        advice.recommendations.length
          ? table("Recommended questions", { Question: "", Chance: "number" }, advice.recommendations.map((each) =>
            [[question(each, "next"), h("small", { class: "quiet reason" }, each.reason)], percent(each.probability)]))
          : nothing(whyDone(advice, cards, DONE, "Nothing is left to ask in this way."))),
      practised.length > 0 && tiles(["Answers", count(interactions)], ["Skills struggling", having("struggling")],
        ["Skills learning", having("learning")], ["Skills mastered", having("mastered"), faded > 0 && `and ${count(faded)} mastered before, now due`]),
      h("div", { class: practised.length ? "columns" : "stack" },
        practised.length > 0 && h("div", { class: "stack" },
          card("Mastery over time", "After each answer. Until a skill's first answer, its line is a guess from the other skills.",
            trajectory.length ? masteryChart(trajectory, lines) : nothing("Tick a skill below.")),
          card("Skills", `Weakest first, each with its 90% interval. Tick up to ${MAX_LINES} to plot them.`,
            cards.scheduled > 0 && h("p", { class: "note" },
              `Mastery is about questions not seen yet. Of the ${count(cards.scheduled)} that are reviewed one by one, ${count(cards.scheduled - cards.due)} are not due.`),
            whyItDiffers(),
            table("Practised skills", { Skill: "", Mastery: "number" }, practised.map(skillRow)),
            untouched > 0 && h("p", { class: "quiet footer" }, `Not practised yet: ${count(untouched)} more.`)),
          passed.length > 0 && card("Passed over", "Not asked, but inferred from right answers on skills that need them. The tutor goes back if the learner then fails.",
            h("p", {}, passed.slice(0, PASSED).map(({ skill }, n) => [n > 0 && " · ", linkTo("skill", skill, "passed")]),
              passed.length > PASSED && ` and ${count(passed.length - PASSED)} more`))),
        h("div", { class: "stack" },
          card("Recent answers", null, table("The latest answers", { Question: "", Result: "end" }, recent.map(answerRow))))),
    ];
  }

  return [back, heading(title, remark), page];
}

const whyItDiffers = () =>
  h("details", { class: "why", "data-key": "why" },
    h("summary", { "data-key": "unfold why" }, "Why mastery is not the share of right answers"),
    h("p", {}, "Mastery estimates the chance on a typical new question of the skill."),
    h("ul", {},
      h("li", {}, "The latest answers count most."),
      h("li", {}, "Repeating one question adds nothing, and going round several adds less than new ones do."),
      h("li", {}, "A right answer to an easy question adds little, and a wrong one takes away much."),
      h("li", {}, "It is as the last answer left it. Time since then only brings a review due."),
      h("li", {}, "With few answers, it leans on how the learner does in other skills.")));

async function withQuestions(interactions) {
  if (!interactions.length) return [];
  const question_id = [...new Set(interactions.map((answer) => answer.question_id))];
  const { questions } = await get("questions", { question_id });
  const about = new Map(questions.map((each) => [each.question_id, each]));
  return interactions.map((answer) => ({ ...about.get(answer.question_id), ...answer }));
}

const answerRow = (answer) => [
  question(answer, answer.event_id),
  [
    answer.correct ? badge("✓ Right", "learning") : badge("✕ Wrong", "wrong"),
    h("small", { class: "quiet when" }, answer.timestamp ? moment(answer.timestamp) : `received ${moment(answer.received_at)}`),
    answer.metadata?.simulated === true && h("small", { class: "quiet" }, "simulated"),
  ],
];
