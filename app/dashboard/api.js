// The API. The session's token is sent only as a header.

import { forgetSession, sessionToken } from "./session.js";
import { forPeople } from "./wording.js";

export const DEFAULT_COURSE = "default";
export const course = () => new URLSearchParams(location.search).get("course") || DEFAULT_COURSE;

export function inCourse(path) {
  // Browsers take these for steps in a path, which would lead to another course.
  if (/^\.\.?$/.test(course())) throw new Problem({ detail: "A browser cannot ask for a course with this id. The API can." });
  return course() === DEFAULT_COURSE ? path : `courses/${encodeURIComponent(course())}/${path}`;
}

export class Problem extends Error {
  constructor({ detail, field, status, code }) {
    super(forPeople(detail, field));
    Object.assign(this, { detail, field, status, code });
  }
}

/** A query string, in which a list repeats its name and an empty value is left out. */
export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return text && `?${text}`;
}

function unreachable({ name }) {
  throw new Problem({ detail: "The service cannot be reached.", code: name === "AbortError" ? "given_up" : "unreachable" });
}

/** A reply of any status may have no body. */
const parsed = (response) => response.text().then((text) => (text ? JSON.parse(text) : null));

async function call(url, options = {}, read = parsed) {
  const used = sessionToken();
  const headers = { ...(used && { Authorization: `Bearer ${used}` }), ...options.headers };
  const response = await fetch(url, { ...options, headers, cache: "no-store" }).catch(unreachable);
  if (response.ok) return read(response).catch(unreachable);
  if (response.status === 401 && used && used === sessionToken()) {
    forgetSession();
    dispatchEvent(new Event("sessionended"));
  }
  // A proxy's own errors are not problem documents.
  const problem = await response.json().catch(() => ({}));
  throw new Problem({ detail: `The service gave no proper answer (HTTP ${response.status}).`, ...problem, status: response.status });
}

export const request = (method, url, body) =>
  call(url, { method, ...(body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }) });

/** For a key, or the ticket of a launch. */
export const exchange = (secret) => call("session", { method: "POST", headers: { Authorization: `Bearer ${secret}` } });
export const ownRights = (signal) => call("session", { signal });
export const ownCourses = async () => (await call("courses")).courses;

// The rest are about the course in the address.

export const get = (path, values = {}, signal) => call(inCourse(path) + query(values), { signal });

export const file = (path, values) => call(inCourse(path) + query(values), {}, (response) => response.blob());

export const post = (path, body = {}) => request("POST", inCourse(path), body);

export const send = (path, values, file) => call(inCourse(path) + query(values), { method: "POST", body: file });
