const NONE = "–";

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? NONE : `${Math.round(share * 100)}%`);
export const decimal = (number, digits = 3) => number?.toFixed(digits).replace("-", "−") ?? NONE;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

// Rounded down, so that 0.497 does not show as 50 beside "struggling".
export const points = (mastery) => Math.floor(mastery * 100 + 1e-6);

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const moment = (text) => (text ? dates.format(new Date(text)) : NONE);
const days = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
export const day = (text) => days.format(new Date(text));

export function duration(seconds) {
  if (seconds == null) return NONE;
  return seconds < 120 ? `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s` : `${count(Math.round(seconds / 60))} min`;
}

/** In this order, learner-2 comes before learner-10. */
export const naturally = new Intl.Collator(undefined, { numeric: true }).compare;
