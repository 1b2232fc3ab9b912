import { fill, h } from "./dom.js";
import { failure, waiting } from "./parts.js";

// A slow read is repeated less often, so that an open tab takes a small share of the service.
const REST_PER_WORK = 10;

/**
 * A region that shows `draw(await load())`, again every `seconds` if given, until `signal` aborts.
 * Its `reload()` asks again at once, and its `redraw()` draws from the last reply.
 */
export function live({ signal, load, draw, seconds }) {
  const [fault, content] = [h("div"), h("div", { class: "stack" }, waiting())];
  let turn = 0, timer, data, shown;

  const redraw = () => fill(content, draw(data));

  async function reload() {
    clearTimeout(timer);
    if (signal.aborted) return;
    const [own, began] = [++turn, performance.now()];
    const [reply, error] = await load().then((value) => [value], (cause) => [null, cause]);
    if (own !== turn) return;
    if (fault.textContent !== (error?.message ?? "")) fill(fault, error && failure(error));
    if (!error && JSON.stringify(reply) !== shown) {
      [data, shown] = [reply, JSON.stringify(reply)];
      redraw();
    } else if (!shown) fill(content);
    if (seconds) timer = setTimeout(whenSeen, Math.max(seconds * 1000, REST_PER_WORK * (performance.now() - began)));
  }

  function whenSeen() {
    if (document.hidden) document.addEventListener("visibilitychange", reload, { once: true, signal });
    else reload();
  }

  reload();
  return Object.assign(h("div", {}, fault, content), { reload, redraw });
}
