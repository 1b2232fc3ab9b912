// Giving questions their skills: one by one, many at once, or in a file.

import { actionButton, done, outcome } from "../actions.js";
import { course, get, inCourse, request } from "../api.js";
import { downloadButton } from "../class-view.js";
import { fill, h } from "../dom.js";
import { count, counted, naturally } from "../format.js";
import { live } from "../live.js";
import { address, button, card, field, heading, marks, nothing, select, table } from "../parts.js";
import { sessionToken } from "../session.js";
import { confirmNewSkills, renameForm } from "./skill-rename.js";

const [SHOWN, READ_AT_ONCE, MOST_SUGGESTED] = [50, 20_000, 1000];
// By session and course, what has been typed for each question and not saved. It outlasts the page.
const drafts = new Map();

export function tagsPage(asked, { signal }) {
  const owner = JSON.stringify([sessionToken(), course()]);
  if (!drafts.has(owner)) drafts.set(owner, new Map());
  const draft = drafts.get(owner);
  const view = { find: asked.find ?? "", only: asked.only ?? "", quiz: asked.quiz ?? "" };
  let all = [], shown = SHOWN;

  const list = live({ signal, load: async () => (all = await catalogue()), draw });
  const [result, unsaved] = [outcome(), h("span", { class: "quiet", role: "status" })];
  const many = h("input", { required: true, list: "skills", placeholder: "Fractions" });
  const textOf = ({ question_id, skills }) => draft.get(question_id) ?? skillsText(skills);
  const skillsInUse = () => [...new Set(all.flatMap((each) => each.skills))].sort(naturally);
  const toRename = select({ required: true, "data-key": "skill to rename" }, []);
  const renaming = renameForm(chosenToRename, renamed, field("Skill to rename", toRename));

  /** A search for a quiz's whole name finds that quiz alone: “Quiz 1” is not “Quiz 10”. */
  function matching() {
    const words = view.find.toLowerCase();
    const chosen = all.filter((each) => !view.quiz || quizOf(each) === view.quiz);
    const named = words.trim() ? chosen.filter((each) => quizOf(each).toLowerCase() === words.trim()) : [];
    const found = named.length ? named : chosen.filter(({ question_id, text, skills }) => [question_id, text ?? "", ...skills].some((each) => each.toLowerCase().includes(words)));
    return found.filter(({ skills }) => !(view.only && skills.length));
  }

  function chosenToRename() {
    if (draft.size) throw new Error("Save or discard your changes first.");
    return toRename.value;
  }

  async function renamed({ skill, merged, questions }) {
    await list.reload();
    return done(`${merged ? "Merged into" : "Renamed to"} ${skill}, on ${counted(questions, "question")}.`);
  }

  function filter(changes) {
    history.replaceState(history.state, "", address("tags", Object.assign(view, changes)));
    shown = SHOWN;
    list.redraw();
  }

  function edit(question, text) {
    if (text === skillsText(question.skills)) draft.delete(question.question_id);
    else draft.set(question.question_id, text);
  }

  function showUnsaved() {
    unsaved.textContent = draft.size ? `${counted(draft.size, "question")} changed, not saved` : "";
    if (draft.size) {
      fill(result);
      addEventListener("beforeunload", askToStay);
    } else removeEventListener("beforeunload", askToStay);
  }

  function changeAll(change) {
    if (!many.reportValidity()) return;
    const typed = parsed(many.value);
    for (const question of matching()) edit(question, skillsText(change(parsed(textOf(question)), typed)));
    showUnsaved();
    list.redraw();
    many.focus();
  }

  function addToAll(event) {
    event.preventDefault();
    changeAll((own, typed) => [...new Set([...own, ...typed])]);
  }

  const removeFromAll = () => changeAll((own, typed) => own.filter((skill) => !typed.includes(skill)));

  const save = () => result.run(async () => {
    const saving = [...draft];
    if (!saving.length) return done("Nothing has changed.");
    const kept = all.flatMap((each) => each.skills.filter((skill) => !draft.has(each.question_id) || parsed(textOf(each)).includes(skill)));
    confirmNewSkills(saving.flatMap(([, text]) => parsed(text)), kept);
    await request("PUT", inCourse("questions"), saving.map(([question_id, text]) => ({ question_id, skills: parsed(text) }))).catch((error) => {
      // The API names a question by its place in the request.
      const at = error.field?.match(/^\[(\d+)\]/);
      throw new Error(at ? `${saving[at[1]][0]}: ${error.message}` : error.message);
    });
    await list.reload();
    for (const [id, text] of saving) if (draft.get(id) === text) draft.delete(id);
    showUnsaved();
    list.redraw();
    return done(`Saved the skills of ${counted(saving.length, "question")}. `, h("a", { href: address("classes") }, "Make a class"), " or ", h("a", { href: address("class") }, "see the learners"), ".");
  });

  function discard() {
    if (!draft.size || !confirm(`Discard the changes to ${counted(draft.size, "question")}?`)) return;
    draft.clear();
    fill(result);
    showUnsaved();
    list.redraw();
  }

  function showMore() {
    const next = shown;
    shown += SHOWN;
    list.redraw();
    list.querySelectorAll("tbody input")[next]?.focus();
  }

  const row = (question) => [
    [h("div", { dir: "auto" }, question.question_id, marks(question)), question.text && h("small", { class: "quiet clamp", dir: "auto" }, question.text)],
    h("input", {
      value: textOf(question), list: "skills", "aria-label": `Skills of ${question.question_id}`, "data-key": `skills ${question.question_id}`,
      oninput: ({ target }) => { edit(question, target.value); showUnsaved(); },
      onkeydown: ({ key: pressed }) => pressed === "Enter" && save(),
    }),
  ];

  function draw() {
    if (!all.length) return card("No questions yet", null, nothing(["Questions come with their answers. ", h("a", { href: address("upload") }, "Upload a log"), "."]));
    const found = matching();
    const [skills, quizzes] = [skillsInUse(), [...new Set(all.map(quizOf))].filter(Boolean)];
    fill(toRename, ["", ...skills].map((value) => h("option", { value, selected: value === toRename.value }, value || "Choose a skill")));
    return [
      card("Skills by question", `${count(all.filter((each) => !each.skills.length).length)} of ${counted(all.length, "question")} have no skill. Put | between two skills.`,
        h("form", { class: "controls to-all", onsubmit: addToAll },
          (view.quiz || quizzes.length > 0) && field("Quiz", select({ "data-key": "quiz", onchange: ({ target }) => filter({ quiz: target.value }) },
            [["", "All quizzes"], ...quizzes.map((name) => [name, name])], view.quiz)),
          field(`A skill for the ${counted(found.length, "question")} found`, many), h("button", {}, "Add to all"), actionButton("Remove from all", removeFromAll)),
        found.length ? h("div", { class: "tags" }, table("Questions and their skills", { Question: "", Skills: "" }, found.slice(0, shown).map(row))) : nothing("No question matches."),
        found.length > shown && h("div", { class: "footer" }, `${count(shown)} of ${count(found.length)}`, button("Show more", showMore)),
        h("datalist", { id: "skills" }, skills.slice(0, MOST_SUGGESTED).map((value) => h("option", { value })))),
      h("div", { class: "card save-bar" }, result,
        h("div", { class: "controls" }, actionButton("Save", save, { class: "primary" }), actionButton("Discard", discard), unsaved)),
      skills.length > 0 && card("Rename or merge a skill", "Its prerequisites and threshold go with it.", renaming),
      card("Or in a spreadsheet", "Fill in the column of skills, and upload the file. An empty cell changes nothing.",
        h("div", { class: "controls" }, downloadButton("Download the questions", "questions/bank", { format: null }, `${course()} questions`), h("a", { class: "button", href: address("upload") }, "Upload the file"))),
    ];
  }

  showUnsaved();
  return h("div", { class: "narrow" },
    heading("Tag the questions", "Mastery is worked out by skill. New tags count for past answers too.",
      field("Find a question", h("input", { type: "search", value: view.find, placeholder: "Id, quiz, text or skill", oninput: ({ target }) => filter({ find: target.value }) })),
      field("Show", select({ onchange: ({ target }) => filter({ only: target.value }) }, [["", "All questions"], ["untagged", "Without a skill"]], view.only))),
    list);
}

async function catalogue() {
  const pages = [];
  do pages.push(await get("questions", { limit: READ_AT_ONCE, cursor: pages.at(-1)?.next_cursor }));
  while (pages.at(-1).next_cursor);
  return pages.flatMap(({ questions }) => questions).sort((a, b) => naturally(a.question_id, b.question_id));
}

/** A quiz's questions have ids like `Week 1 / Q3`. */
const quizOf = ({ question_id: id }) => id.match(/^(.*) \/ Q/s)?.[1] ?? id.match(/^(.*?) \/ /s)?.[1] ?? "";

/** As JSON where `|` would not read back the same. */
const skillsText = (skills) => (skills.some((skill) => /\||^\[|^\s|\s$|[\n\r]/.test(skill)) ? JSON.stringify(skills) : skills.join("|"));

function parsed(text) {
  try {
    if (text.startsWith('["')) return JSON.parse(text);
  } catch { /* Then the bracket is part of a name. */ }
  return text.split("|").map((skill) => skill.trim()).filter(Boolean);
}

const askToStay = (event) => event.preventDefault();
