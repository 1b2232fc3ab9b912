// A course's uploads. They run one after another, and outlast the page that began them.

import { send } from "../api.js";
import { ofThisCourse } from "../courses.js";
import { h } from "../dom.js";
import { notify } from "../notices.js";
import { address } from "../parts.js";
import { sessionToken } from "../session.js";
import { forPeople } from "../wording.js";
import { OPTIONS } from "./options.js";

const KEPT = 10;
const queues = new Map();

const isPending = ({ state }) => state === "waiting" || state === "running";

/** Those of the present session and course. */
export function uploads() {
  const owner = JSON.stringify([sessionToken(), ofThisCourse("uploads")]);
  if (!queues.has(owner)) queues.set(owner, new Uploads());
  return queues.get(owner);
}

/** It sends `change` whenever `runs` has changed. */
class Uploads extends EventTarget {
  #token = sessionToken();
  #stored = ofThisCourse("uploads");
  #last = Promise.resolve();
  /** Newest first. */
  runs = JSON.parse(sessionStorage.getItem(this.#stored)) ?? [];

  /** Those in the form, whether or not they have been sent. */
  get options() {
    return JSON.parse(sessionStorage.getItem(`${this.#stored} options`)) ?? {};
  }

  set options(values) {
    sessionStorage.setItem(`${this.#stored} options`, JSON.stringify(values));
  }

  add(file, options, dryRun) {
    const asked = JSON.stringify([file.name, file.size, file.lastModified, options, dryRun]);
    if (this.runs.some((run) => isPending(run) && run.asked === asked)) return;
    const run = { asked, name: file.name, options, dryRun };
    // The next attempt at a file replaces its dry run or its refusal.
    const kept = this.runs.filter((old) => old.name !== file.name || (!old.dryRun && (isPending(old) || old.report)));
    this.runs = [run, ...kept.filter((old, n) => n < KEPT || isPending(old))];
    this.#update(run, { state: "waiting" });
    this.#last = this.#last.then(() => this.#send(run, file));
  }

  /** An import that has been undone. */
  forget(id) {
    this.runs = this.runs.filter(({ report }) => report?.import_id !== id);
    this.#changed();
  }

  async #send(run, file) {
    if (!this.runs.includes(run)) return;
    if (sessionToken() !== this.#token) return this.#update(run, { state: "refused", message: "It was not sent, because you signed out." });
    this.#update(run, { state: "running" });
    const column = run.options.column?.split("\n").map((line) => line.trim());
    try {
      await firstByte(file);
      const report = await send("admin/import", { ...run.options, column, name: file.name, dry_run: run.dryRun }, file);
      this.#update(run, { state: "done", report });
    } catch (error) {
      const { status, detail, field } = error;
      if (status >= 400 && status < 500) this.#update(run, { state: "refused", field, message: forPeople(detail, field, OPTIONS[field]?.label) });
      else if (await firstByte(file).catch(() => null)) this.#update(run, { state: "broken", message: `${error.message} Send the file again: what is stored already counts once.` });
      else this.#update(run, { state: "changed", message: `${file.name} has changed or moved since you chose it. Choose it again.` });
      if (sessionToken() === this.#token && !location.hash.startsWith(address("upload"))) {
        notify(`The upload of ${file.name} failed.`, h("a", { href: address("upload") }, "See why"));
      }
    }
  }

  #update(run, changes) {
    this.#changed(Object.assign(run, changes));
  }

  #changed(run) {
    if (sessionToken() === this.#token) sessionStorage.setItem(this.#stored, JSON.stringify(this.runs.filter((each) => !isPending(each))));
    if (this.runs.some(isPending)) addEventListener("beforeunload", askToStay);
    else removeEventListener("beforeunload", askToStay);
    this.dispatchEvent(new CustomEvent("change", { detail: run }));
  }
}

const askToStay = (event) => event.preventDefault();

/** A browser will not read a file that has changed since it was chosen, and calls that a network error. */
const firstByte = (file) => file.slice(0, 1).arrayBuffer();
