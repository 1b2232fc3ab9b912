// Where the user was on each page: the scrolling, the focus and what was unfolded.
// Back, reload and a page's own link back return to it. The rest of a view is in its address.

const [STORED, MAX_PLACES] = ["ktserve places", 20];
const main = document.querySelector("main");
let linkedBack = false;

const places = () => new Map(JSON.parse(sessionStorage.getItem(STORED)));
const keyed = (key) => [...main.querySelectorAll("[data-key]")].find((node) => node.dataset.key === key);
const isDrawn = () => main.querySelector("h1") && !main.querySelector(".waiting");

export const forgetPlaces = () => sessionStorage.removeItem(STORED);

export function keepPlace(href) {
  if (!isDrawn()) return;
  const boxes = [...main.querySelectorAll(".scroll")].map((box) => [box.dataset.key, box.scrollLeft, box.scrollTop]);
  const unfolded = [...main.querySelectorAll("details[data-key][open]")].map((node) => node.dataset.key);
  const place = { top: scrollY, focus: document.activeElement.dataset.key, boxes, unfolded };
  const others = [...places()].filter(([each]) => each !== href);
  sessionStorage.setItem(STORED, JSON.stringify([...others, [href, place]].slice(-MAX_PLACES)));
}

/** A page that is opened anew starts at its top. */
export function takePlace(signal) {
  const place = (linkedBack || history.state?.visited) && places().get(location.href);
  linkedBack = false;
  history.replaceState({ visited: true }, "");
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  if (!place) return;

  function restore() {
    if (!isDrawn()) return;
    drawing.disconnect();
    for (const node of main.querySelectorAll("details[data-key]")) node.open ||= place.unfolded?.includes(node.dataset.key);
    for (const [key, left, top] of place.boxes) keyed(key)?.scrollTo(left, top);
    if (document.activeElement === main) keyed(place.focus)?.focus({ preventScroll: true });
    scrollTo(0, place.top);
  }

  const drawing = new MutationObserver(restore);
  drawing.observe(main, { childList: true, subtree: true });
  signal.addEventListener("abort", () => drawing.disconnect());
  restore();
}

history.scrollRestoration = "manual";
main.addEventListener("click", ({ target }) => (linkedBack = target.matches(".back")));
