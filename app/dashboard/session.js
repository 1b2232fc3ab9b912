// The session of whoever signed in last in this browser. A tab keeps its token for itself, so that
// closing the browser forgets it. All tabs share a mark, which is no secret, and which changes at
// each sign-in and sign-out. A token with another mark is never used, even by a tab that was away.

const [STORED, SHARED] = ["ktserve session", `ktserve ${location.pathname}`];
const channel = new BroadcastChannel(SHARED);

const held = () => JSON.parse(sessionStorage.getItem(STORED));
const isCurrent = (session) => Boolean(session) && session.mark === localStorage.getItem(SHARED);
const keep = (session) => sessionStorage.setItem(STORED, JSON.stringify(session));
const end = (token) => fetch("session", { method: "DELETE", headers: { Authorization: `Bearer ${token}` }, keepalive: true }).catch(() => {});

export const sessionToken = () => (isCurrent(held()) ? held().token : null);

/** Whether another tab has signed in or out since this one got its session. */
export const isSuperseded = () => Boolean(held()) && !isCurrent(held());

export const hasExpired = () => Date.parse(held()?.expires_at) < Date.now();

/** With all else that the tab has kept for its holder. */
export const forgetSession = () => sessionStorage.clear();

/** This tab's, on the server too. */
export function endSession() {
  if (held()) end(held().token);
  forgetSession();
}

/** Each tab then ends its own. */
export function signOutEverywhere() {
  const mark = `${Date.now()} ${Math.random()}`;
  localStorage.setItem(SHARED, mark);
  endSession();
  return mark;
}

/** Whoever was signed in is signed out first, so that a refusal does not fall back to their pages. */
export async function openSession(exchange) {
  const mark = signOutEverywhere();
  const session = { ...(await exchange()), mark };
  if (isCurrent(session)) keep(session);
  else end(session.token);
}

/** With `ask`, a tab without a session takes that of an open one. `onchange` follows that, or being superseded. */
export function joinTabs({ ask, onchange }) {
  const mark = localStorage.getItem(SHARED);
  let asking = ask && !held();
  channel.onmessage = ({ data: { wanted, offered } }) => {
    if (wanted && sessionToken()) channel.postMessage({ offered: held() });
    if (asking && !held() && isCurrent(offered) && offered.mark === mark) {
      asking = false;
      keep(offered);
      onchange();
    }
  };
  if (asking) channel.postMessage({ wanted: true });
  addEventListener("storage", () => isSuperseded() && onchange());
}
