// Who is struggling with what: a class, or a page of all learners.

import { get, post } from "../api.js";
import { h } from "../dom.js";
import { count, counted, naturally, sum } from "../format.js";
import { heatMap, isJudged, isStruggling, legend } from "../heat-map.js";
import { live } from "../live.js";
import { address, button, card, field, heading, nothing, select, tiles } from "../parts.js";
import { welcome } from "./welcome.js";

const [CLASS_PAGE, ALL_PAGE] = [100, 30];
const FIRST_SKILLS = 24;
const TYPING_MS = 250;

export function classPage(asked, session) {
  const groups = session.groups.map(({ group_id }) => group_id).sort(naturally);
  const view = {
    group: asked.group ?? (asked.all ? "" : groups[0] ?? ""),
    prefix: asked.prefix ?? "",
    // The cursor of each page so far, since the API pages only forwards.
    cursors: [asked.cursor].flat().filter(Boolean),
    order: "need",
    everySkill: false,
  };
  const map = live({ signal: session.signal, seconds: 5, load: () => load(view), draw });

  function move(changes) {
    if (session.signal.aborted) return;
    const { group, prefix, cursors } = Object.assign(view, { cursors: [] }, changes);
    history.replaceState(null, "", address("class", { group, all: group ? null : 1, prefix, cursor: cursors.at(-1) }));
    map.reload();
  }

  function restyle(changes) {
    Object.assign(view, changes);
    map.redraw();
  }

  function draw({ learners, next, prefix, group, paged }) {
    if (!learners.length && !paged) {
      if (prefix) return nothing(`No learner's id starts with “${prefix}”.`);
      return group ? nothing("This class has no members yet.") : welcome(session);
    }
    const rows = ranked(learners, view.order);
    const practised = skillsOf(learners).filter(({ answers }) => answers);
    const columns = columnsOf(practised, view.everySkill);
    const hint = practised.length
      ? "Mastery in per cent: the share of a skill's questions that the learner would get right."
      : "These learners have answered no question that has a skill. A question bank can add the skills.";
    return [
      summary(rows, practised, next || paged),
      card("Mastery by skill", hint, legend(), heatMap(rows, columns, group),
        h("div", { class: "footer" },
          h("div", { class: "controls" },
            h("span", { class: "quiet" }, `${count(columns.length)} of ${counted(practised.length, "practised skill")}`),
            practised.length > FIRST_SKILLS && button(view.everySkill ? "Show fewer" : "Show all",
              () => restyle({ everySkill: !view.everySkill }), { "data-key": "skills" })),
          (next || paged) && h("div", { class: "controls" },
            button("Previous", () => move({ cursors: view.cursors.slice(0, -1) }), { disabled: !paged }),
            button("Next", () => view.cursors.at(-1) !== next && move({ cursors: [...view.cursors, next] }), { disabled: !next })))),
    ];
  }

  let typing;
  function oninput({ target }) {
    clearTimeout(typing);
    typing = setTimeout(() => move({ prefix: target.value }), TYPING_MS);
  }

  const everyone = ["", session.limited ? "All my classes" : "All learners"];
  return [
    heading("Learners", "Who needs help with what. New answers show as they come.",
      groups.length > 0 && field("Class", select({ onchange: ({ target }) => move({ group: target.value }) },
        [...groups.map((name) => [name, name]), everyone], view.group)),
      field("Order", select({ onchange: ({ target }) => restyle({ order: target.value }) }, [["need", "Most in need"], ["id", "By id"]])),
      field("Find a learner", h("input", { type: "search", value: view.prefix, placeholder: "Id starts with", maxlength: 512, oninput }))),
    map,
  ];
}

async function load({ group, prefix, cursors }) {
  const page = await get("learners", { group, prefix, cursor: cursors.at(-1), limit: group ? CLASS_PAGE : ALL_PAGE });
  const learners = await masteryOf(page.learners.map(({ learner_id }) => learner_id));
  return { learners, next: page.next_cursor, group, prefix, paged: cursors.length > 0 };
}

async function masteryOf(ids) {
  if (!ids.length) return [];
  try {
    return (await post("predictions", { learner_ids: ids })).learners;
  } catch (error) {
    if (error.code !== "table_too_large" || ids.length === 1) throw error;
    const half = ids.length >> 1;
    return [...(await masteryOf(ids.slice(0, half))), ...(await masteryOf(ids.slice(half)))];
  }
}

function ranked(learners, order) {
  const rows = learners.map((learner) => ({
    ...learner,
    struggling: learner.skills.filter(isStruggling).length,
    // Above any mastery, so that learners without evidence come last.
    lowest: Math.min(2, ...learner.skills.filter(isJudged).map(({ mastery }) => mastery)),
  }));
  const byNeed = (a, b) => b.struggling - a.struggling || a.lowest - b.lowest;
  return rows.sort((a, b) => (order === "need" && byNeed(a, b)) || naturally(a.learner_id, b.learner_id));
}

function skillsOf(learners) {
  return (learners[0]?.skills ?? []).map(({ skill }, index) => {
    const cells = learners.map(({ skills }) => skills[index]);
    const [judged, struggling] = [isJudged, isStruggling].map((test) => cells.filter(test).length);
    return { skill, index, judged, struggling, answers: sum(cells.map(({ answers }) => answers)) };
  });
}

/** Of many skills, those that need attention come first, and then those with the most evidence. */
function columnsOf(skills, all) {
  if (skills.length <= FIRST_SKILLS) return skills;
  const sorted = skills.toSorted((a, b) => b.struggling - a.struggling || b.judged - a.judged || b.answers - a.answers);
  return all ? sorted : sorted.slice(0, FIRST_SKILLS);
}

function summary(rows, skills, partial) {
  const [hardest] = skills.filter(({ struggling }) => struggling).sort((a, b) => b.struggling - a.struggling);
  const none = skills.some(({ judged }) => judged) ? "nobody is struggling" : "too little evidence";
  return tiles(
    ["Learners", count(rows.length), partial ? "on this page" : "in this view"],
    ["Need help", count(rows.filter(({ struggling }) => struggling).length), "in one skill or more"],
    ["Hardest skill", hardest?.skill ?? "–", hardest ? `${count(hardest.struggling)} struggling` : none],
    ["Answers", count(sum(rows.map(({ interactions }) => interactions))), "by these learners"],
  );
}
