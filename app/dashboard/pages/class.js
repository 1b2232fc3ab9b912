// Who needs help with what, in a class or among all learners.

import { COUNTING, MAX_ROWS, classReport, coverage } from "../class-report.js";
import { GONE, classChoice, classNames, downloadButton, remember } from "../class-view.js";
import { h } from "../dom.js";
import { count, naturally } from "../format.js";
import { heatMap, legend } from "../heat-map.js";
import { live } from "../live.js";
import { UNTAGGED, address, button, card, classView, field, heading, nothing, segments } from "../parts.js";
import { rosterNote, rosterOf } from "../roster-note.js";
import { today } from "./today.js";
import { welcome } from "./welcome.js";

const [PAGE, FIRST_COLUMNS] = [40, 24];
const TYPING_MS = 250;
const ORDERS = [["need", "Most in need"], ["name", "By name"], ["id", "By id"]];
const KINDS = {
  skill: { label: "Skills", title: "Mastery by skill", hint: "In per cent: the learner's chance on a typical new question of the skill." },
  quiz: { label: "Quizzes", title: "Results by quiz", hint: "In per cent: the questions whose last answer was right, of those answered." },
  question: { label: "Questions", title: "Results by question", hint: "Each learner's last answer." },
};

export function classPage(_, session) {
  const view = classView();
  if (!view.all) view.group ??= classNames(session)[0];
  if (!view.group) view.all = 1;
  remember("class", view);
  const countsAll = () => Boolean(view.everyone && !view.search);
  const region = live({ signal: session.signal, seconds: 5, load, draw: (reply) => [rosterNote(reply.roster, session), draw(reply)],
    refused: GONE, meanwhile: () => (countsAll() ? COUNTING : undefined) });
  const search = h("input", { type: "search", value: view.search, placeholder: "Part of a name or id", maxlength: 512, oninput, "data-key": "search" });

  async function load(signal) {
    const page = Math.max(Number.parseInt(view.page) || 1, 1);
    // A search is not held to the chosen class.
    const asked = { group: view.search ? null : view.group, search: view.search, by: view.by, order: view.order ?? "need" };
    const report = await classReport(asked, { offset: (page - 1) * PAGE, limit: PAGE, everyone: countsAll() }, signal, session.signal);
    const pages = Math.ceil(Math.min(report.counted, MAX_ROWS) / PAGE);
    if (page <= Math.max(pages, 1)) return { report, asked, page, pages, roster: await rosterOf(session, asked.group, signal) };
    set({ page: pages });
    return load(signal);
  }

  function set(changes) {
    if (!session.signal.aborted) remember("class", Object.assign(view, changes));
  }

  function arrange(changes) {
    set({ page: null, ...changes });
    return region.change();
  }

  async function turnTo(page) {
    await arrange({ page: page > 1 ? page : null });
    const map = region.querySelector(".map");
    map?.scrollTo({ top: 0 });
    map?.focus({ preventScroll: true });
    map?.closest(".card").scrollIntoView();
  }

  function chooseClass(chosen) {
    clearTimeout(typing);
    search.value = "";
    set(chosen);
    region.restart();
  }

  function chooseCoverage(everyone) {
    set({ everyone, page: null });
    return region.restart();
  }

  let typing;
  function oninput() {
    clearTimeout(typing);
    typing = setTimeout(() => arrange({ search: search.value.trim() }), TYPING_MS);
  }

  function draw(reply) {
    const { report, asked } = reply;
    const among = session.limited ? "in all your classes" : "in the whole course";
    if (asked.search) {
      if (!report.learners) return nothing(`No name or id ${among} contains “${asked.search}”.`);
      const cut = report.counted < report.learners ? ` These are ${count(report.counted)} of them: type more to narrow it.` : "";
      return [h("p", { class: "note", role: "status" }, `${count(report.learners)} found ${among}.${cut}`), mapCard(reply)];
    }
    if (!report.learners) return asked.group ? nothing("This class has no members yet.") : welcome(session);
    return [coverage(report, chooseCoverage), today(report), mapCard(reply)];
  }

  function mapCard({ report: { by, rows, columns, column_count, counted }, asked, page, pages }) {
    const { label, title, hint } = KINDS[by];
    const many = columns.length > FIRST_COLUMNS;
    const shown = many ? columns.slice(0, view.columns ? undefined : FIRST_COLUMNS) : columns.toSorted((a, b) => naturally(a.name, b.name));
    const first = (page - 1) * PAGE;

    function toggleColumns() {
      set({ columns: view.columns ? null : "all" });
      region.redraw();
    }

    return card(title, hint,
      h("div", { class: "controls" },
        segments("Order", ORDERS.filter(([order]) => order !== "name" || order === asked.order || rows.some(({ name }) => name)), asked.order, (order) => arrange({ order })),
        segments("Columns", Object.entries(KINDS).map(([kind, each]) => [kind, each.label]), by, (kind) => arrange({ by: kind }))),
      columns.length > 0 && (by === "skill" ? columns.every(({ name }) => name === UNTAGGED) : !asked.by) && h("p", { class: "note" },
        "These answers have no skills, so mastery is one level for each learner. ",
        session.admin ? h("a", { href: address("tags") }, "Tag the questions") : "An admin can tag the questions", "."),
      columns.length ? legend(by) : nothing(by === "skill" ? "No skill has been practised yet." : "No answers yet."),
      heatMap(by, rows, shown),
      h("div", { class: "footer" },
        h("div", { class: "controls" },
          many && [
            h("span", { class: "quiet" }, `${count(shown.length)} of ${count(column_count)} ${label.toLowerCase()}, the hardest first`),
            button(view.columns ? "Show fewer" : "Show more", toggleColumns, { "data-key": "columns" }),
          ],
          downloadButton("Download as CSV", "reports/class", { ...asked, by }, asked.group || "learners")),
        pages > 1 && h("div", { class: "controls" },
          h("span", { class: "quiet" }, `${count(first + 1)} to ${count(first + rows.length)} of ${count(counted)}`),
          page === pages && counted > MAX_ROWS && h("span", { class: "quiet" }, "A search or the download has the others."),
          button("Previous", () => turnTo(page - 1), { disabled: page === 1 }),
          button("Next", () => turnTo(page + 1), { disabled: page === pages }))));
  }

  return [
    heading("Learners", "Who needs help with what. New answers show as they come.",
      classChoice(session, view.group, chooseClass), field("Find a learner", search)),
    region,
  ];
}
