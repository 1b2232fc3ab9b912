import { fill, h } from "./dom.js";
import { moment } from "./format.js";
import { failure, waiting } from "./parts.js";

// Slow reads are repeated less often, so that an open tab takes a small share of the service.
const [REST_PER_WORK, MAX_REST_MS] = [10, 30_000];
const [SLOW_MS, GIVE_UP_MS] = [8_000, 60_000];
// After these, what was read before is no longer the user's to see.
export const REFUSALS = [401, 403, 404];

/**
 * A region that shows `draw(await load(signal))`, again every `seconds` if given, until `signal`
 * aborts. A `load` that passes its signal on is given up when it hangs. `refused` is the message
 * for a 403 or 404, and `meanwhile()` may give the one for the wait.
 *
 * `reload()` asks again at once, and `redraw()` draws from the last reply. When `load` is to ask
 * for something else, call `change()`, which dims the old reply meanwhile, or `restart()`, which
 * removes it.
 */
export function live({ signal, load, draw, seconds, refused, meanwhile }) {
  const wait = () => waiting(meanwhile?.());
  const [fault, content] = [h("div"), h("div", { class: "stack" }, wait())];
  let turn, timer, data, shown, readAt, lastWork = 0;

  const redraw = () => shown && fill(content, draw(data));
  const outdated = () => content.ariaBusy === "true";

  function clear(...instead) {
    [data, shown, content.ariaBusy] = [undefined, undefined, null];
    fill(content, instead);
  }

  function tell(text) {
    const message = text && (shown ? `${text} What you see is from ${moment(readAt)}.` : text);
    if (fault.textContent !== message) fill(fault, message ? failure({ message }) : null);
  }

  function onslow() {
    if (outdated()) clear(wait());
    else if (shown) tell("The service is slow to answer.");
  }

  async function reload() {
    clearTimeout(timer);
    turn?.abort();
    if (signal.aborted) return;
    const [own, began] = [(turn = new AbortController()), performance.now()];
    timer = setTimeout(onslow, SLOW_MS);
    const ends = AbortSignal.any([signal, own.signal, AbortSignal.timeout(GIVE_UP_MS)]);
    const [reply, error] = await load(ends).then((value) => [value], (cause) => [null, cause]);
    if (own !== turn || signal.aborted) return;
    clearTimeout(timer);
    if (error) fail(error);
    else succeed(reply);
    // The quicker of the last two, so that one stall does not leave the page stale.
    const work = performance.now() - began;
    const rest = Math.min(REST_PER_WORK * Math.min(work, lastWork), MAX_REST_MS);
    lastWork = work;
    if (seconds) timer = setTimeout(whenSeen, Math.max(seconds * 1000, rest));
  }

  function succeed(reply) {
    [readAt, content.ariaBusy] = [Date.now(), null];
    tell("");
    if (JSON.stringify(reply) === shown) return;
    [data, shown] = [reply, JSON.stringify(reply)];
    redraw();
  }

  function fail(error) {
    const refusal = REFUSALS.includes(error.status);
    if (refusal || outdated() || !shown) clear();
    tell((refusal && refused) || error.message);
  }

  function whenSeen() {
    if (document.hidden) document.addEventListener("visibilitychange", reload, { once: true, signal });
    else reload();
  }

  function change() {
    content.ariaBusy = "true";
    return reload();
  }

  function restart() {
    clear(wait());
    tell("");
    return reload();
  }

  reload();
  return Object.assign(h("div", {}, fault, content), { reload, redraw, change, restart });
}
