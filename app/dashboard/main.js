// Signing in, and which page the address shows.

import { DEFAULT_COURSE, exchange, get, ownCourses, ownRights } from "./api.js";
import { courseAddress, settleCourse, switcher } from "./courses.js";
import { fill, h } from "./dom.js";
import { capital } from "./format.js";
import { dismissAll, dismissLeadingTo } from "./notices.js";
import { classPage } from "./pages/class.js";
import { classesPage } from "./pages/classes.js";
import { coursesPage } from "./pages/courses.js";
import { keysPage } from "./pages/keys.js";
import { learnerPage } from "./pages/learner.js";
import { lmsPage } from "./pages/lms.js";
import { modelsPage } from "./pages/models.js";
import { ownPage } from "./pages/own.js";
import { questionPage } from "./pages/question.js";
import { questionsPage } from "./pages/questions.js";
import { signInPage } from "./pages/sign-in.js";
import { skillPage } from "./pages/skill.js";
import { tagsPage } from "./pages/tags.js";
import { uploadPage } from "./pages/upload.js";
import { address, badge, button, failure, heading, waiting } from "./parts.js";
import { forgetPlaces, keepPlace, takePlace } from "./places.js";
import { endSession, hasExpired, isSuperseded, joinTabs, openSession, sessionToken, signOutEverywhere } from "./session.js";

const PAGES = {
  class: { title: "Learners", show: classPage },
  learner: { title: "Learner", show: learnerPage, under: "class" },
  skill: { title: "Skill", show: skillPage, under: "class" },
  question: { title: "Question", show: questionPage, under: "questions" },
  questions: { title: "Questions", show: questionsPage },
  models: { title: "Models", show: modelsPage, admin: true },
  upload: { title: "Upload", show: uploadPage, admin: true },
  tags: { title: "Tag the questions", show: tagsPage, admin: true, under: "questions" },
  classes: { title: "Manage", show: classesPage, admin: true },
  keys: { title: "Keys", show: keysPage, admin: true, under: "classes" },
  lms: { title: "LMS", show: lmsPage, admin: true, under: "classes" },
  courses: { title: "Courses", show: coursesPage, admin: true, under: "classes" },
};
const CHECK_EVERY_MS = 10_000;
const [courseBox, nav, account, main] = ["#course", "nav", "#account", "main"].map((name) => document.querySelector(name));
let visit = new AbortController();
// Why the sign-in page shows, if not by the user's choice. It holds until they sign in or out.
let ended;

function leave() {
  visit.abort();
  visit = new AbortController();
  return visit.signal;
}

/** A sign-in link's key, or a launch's ticket. */
const secretInAddress = () => /^#(key|ticket)=/.test(location.hash) && [...new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"))][0];

async function route() {
  const [signal, secret] = [leave(), secretInAddress()];
  if (secret) {
    history.replaceState(null, "", address("class"));
    return signIn(secret[1], secret[0] === "ticket" ? "That link was used already, or is too old. Open it from your LMS again." : undefined);
  }
  if (isSuperseded()) {
    endSession();
    return showSignedOut();
  }
  fill(main, waiting());
  // Signing out must not wait for the service.
  if (sessionToken() && !account.hasChildNodes()) fill(account, signOutButton());
  try {
    // With KTSERVE_AUTH off, this answers without a session.
    const rights = await ownRights();
    if (signal.aborted) return;
    if (rights.learner_id !== null) return showOwn({ ...rights, signal });
    const courses = await ownCourses();
    if (signal.aborted) return;
    const { role, launched, groups: limit } = rights;
    const found = settleCourse(courses);
    const { groups } = found ? await get("groups") : { groups: [] };
    if (!signal.aborted) show({ signal, role, launched, admin: role === "admin", limited: limit !== null, allCourses: rights.courses === null, groups, courses, found });
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) askForKey(ended);
    else fill(main, failure(error), button("Try again", route));
  }
}

/** A learner has one page, whatever the address says. */
function showOwn(session) {
  history.replaceState(null, "", courseAddress(session.courses[0], ""));
  document.title = "Your progress · ktserve";
  fill(main, ownPage({}, session));
}

function show(session) {
  const [, name, search] = location.hash.match(/^#\/(\w+)(.*)/) ?? [];
  const current = Object.hasOwn(PAGES, name) ? name : "class";
  const page = PAGES[current];
  const allowed = (each) => session.admin || !each.admin;
  const tabs = Object.entries(PAGES).filter(([, each]) => allowed(each) && !each.under);

  fill(courseBox, switcher(session.courses, (id) => switchCourse(id, page.under ?? current)));
  fill(nav, session.found && tabs.map(([tab, { title }]) =>
    h("a", { href: address(tab), "aria-current": tab === (page.under ?? current) && "page" }, title)));
  fill(account,
    session.groups.some(({ group_id }) => group_id.endsWith("(simulated)")) && badge("Simulated data", "notice"),
    sessionToken() && [!session.launched && h("span", { class: "quiet role" }, `${capital(session.role)} key`), signOutButton()]);
  document.title = `${page.title} · ktserve`;
  if (!session.found) fill(main, heading("No such course", "The course in the address does not exist, or this key is not for it."));
  else if (!allowed(page)) fill(main, heading(page.title, "This page needs an admin key."));
  else fill(main, page.show(Object.fromEntries(new URLSearchParams(search)), session));
  dismissLeadingTo(address(current));
  takePlace(session.signal);
}

/** The tab stays, without the learner or class that it showed. */
const switchCourse = (id, tab) => location.assign(courseAddress(id, address(tab)));

async function signIn(secret, unknown = "That key is unknown or revoked.") {
  const signal = clear(waiting());
  ended = undefined;
  try {
    // A header cannot carry anything else.
    await openSession(() => exchange(/^[ -~]+$/.test(secret) ? secret : "?"));
  } catch (error) {
    const message = { invalid_key: unknown, invalid_token: unknown, insufficient_role: "That key can only send answers. Use one that can read." };
    return signal.aborted || askForKey({ message: message[error.code] ?? error.message });
  }
  return route();
}

const signOutButton = () => button("Sign out", () => {
  signOutEverywhere();
  showSignedOut();
});

function showSignedOut() {
  history.replaceState(null, "", courseAddress(DEFAULT_COURSE, address("class")));
  ended = undefined;
  askForKey();
}

/** Nothing of the last person's stays on the screen. */
function clear(instead) {
  const signal = leave();
  forgetPlaces();
  dismissAll();
  document.title = "Sign in · ktserve";
  for (const region of [courseBox, nav, account]) fill(region);
  fill(main, instead);
  return signal;
}

function askForKey(error) {
  clear(signInPage(signIn, error));
  main.querySelector("input").focus();
}

function showEnded() {
  ended = { message: "Your session has ended. Sign in, or open this from your LMS again." };
  askForKey(ended);
}

/** A refusal clears the page. So does the clock, while the service is out of reach. */
function checkSession() {
  if (!sessionToken()) return;
  ownRights(AbortSignal.timeout(CHECK_EVERY_MS)).catch(() => {
    if (!hasExpired()) return;
    endSession();
    showEnded();
  });
}

document.querySelector("#skip").addEventListener("click", () => main.focus());
addEventListener("sessionended", showEnded);
setInterval(checkSession, CHECK_EVERY_MS);
document.addEventListener("visibilitychange", () => document.hidden || checkSession());
addEventListener("hashchange", ({ oldURL }) => {
  keepPlace(oldURL);
  route();
});
// The back button may restore a page as it was left, after a switch or even a sign-out.
addEventListener("pagehide", () => {
  keepPlace(location.href);
  fill(main);
});
addEventListener("pageshow", ({ persisted }) => persisted && route());
joinTabs({ ask: !secretInAddress(), onchange: route });
route();
