import { h, svg } from "./dom.js";
import { count, counted, decimal, moment, percent, points } from "./format.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [56, 22, 10, 42];
// What the page's and the card's padding take on a phone.
const MARGINS = 60;
const FEWEST_LEARNERS = 5;

/** Axes for shares, from the first of `yTicks` to the last, against 0 to `xMax`. `marks(x, y)` draws on them, given the two scales. */
function plot({ label, widest, height, xMax, xTicks, xText, xTitle, yTicks, yText = percent, yTitle }, marks) {
  const width = Math.min(widest, innerWidth - MARGINS);
  const [bottom, top] = [yTicks[0], yTicks.at(-1)];
  const x = (value) => LEFT + (value / xMax) * (width - LEFT - RIGHT);
  const y = (share) => TOP + ((top - share) / (top - bottom)) * (height - TOP - BOTTOM);
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    yTicks.map((share) => [
      svg("line", { class: "grid", x1: x(0), x2: x(xMax), y1: y(share), y2: y(share) }),
      svg("text", { x: LEFT - 8, y: y(share) + 4, "text-anchor": "end" }, yText(share)),
    ]),
    xTicks.map((value) => svg("text", { x: x(value), y: y(bottom) + 18, "text-anchor": "middle" }, xText(value))),
    svg("text", { x: x(xMax / 2), y: height - 4, "text-anchor": "middle" }, xTitle),
    svg("text", { transform: `translate(11 ${y((top + bottom) / 2)}) rotate(-90)`, "text-anchor": "middle" }, yTitle),
    marks(x, y));
}

function roundTicks(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most / 6, 1)));
  const step = unit * [1, 2, 5, 10].find((times) => most / (unit * times) <= 6);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, n) => n * step);
}

/** `lines` maps each skill to the number of its style: a colour, and dashes for who cannot see it. */
export function masteryChart(trajectory, lines) {
  const last = trajectory.at(-1);
  const drawn = [...lines].filter(([skill]) => Object.hasOwn(last.mastery, skill));
  const axes = {
    label: `Mastery over ${counted(last.interactions, "answer")}`,
    widest: 680, height: 280,
    xMax: last.interactions, xTicks: roundTicks(last.interactions), xText: count, xTitle: "Answers given, on any skill",
    yTicks: [0, 0.5, 0.8, 1], yTitle: "Mastery",
  };
  return [
    plot(axes, (x, y) => drawn.map(([skill, style]) =>
      svg("g", { class: `series series-${style}` },
        svg("title", {}, skill),
        svg("polyline", { points: trajectory.map((at) => `${x(at.interactions)},${y(at.mastery[skill])}`).join(" ") }),
        svg("circle", { cx: x(last.interactions), cy: y(last.mastery[skill]), r: 3.5 })))),
    h("ul", { class: "legend" }, drawn.map(([skill, style]) =>
      h("li", {},
        svg("svg", { class: `series series-${style}`, width: 28, height: 8, "aria-hidden": "true" }, svg("polyline", { points: "0,4 28,4" })),
        h("span", { class: "name" }, skill), h("span", { class: "quiet" }, `${points(last.mastery[skill])}%`)))),
  ];
}

/** It ends where few learners are left, whose luck would look like a trend. */
export function learningCurve(all) {
  const curve = all.filter(({ attempts }) => attempts >= Math.min(FEWEST_LEARNERS, all[0].attempts));
  const most = Math.max(curve.length, 2);
  const axes = {
    label: `Learning curve: ${percent(curve[0].success_rate)} right on the first question, and ${percent(curve.at(-1).success_rate)} on the last`,
    widest: 680, height: 280,
    xMax: most + 0.5, xTicks: roundTicks(most).slice(1), xText: count, xTitle: "First, second… question",
    yTicks: [0, 0.25, 0.5, 0.75, 1], yTitle: "Answered right",
  };
  return plot(axes, (x, y) => {
    const line = (some, figure) => some.map((at) => `${x(at.opportunity)},${y(at[figure])}`).join(" ");
    return svg("g", { class: "series curve" },
      svg("polygon", { points: `${line(curve, "high")} ${line(curve.toReversed(), "low")}` }),
      svg("polyline", { points: line(curve, "success_rate") }),
      curve.map((at) => svg("circle", { cx: x(at.opportunity), cy: y(at.success_rate), r: 3.5 })));
  });
}

export function accuracyChart(periods) {
  let answers = 0;
  const drawn = periods.map((period) => ({ ...period, at: (answers += period.answers) })).filter(({ auc }) => auc != null);
  const lowest = Math.floor(10 * Math.min(0.5, ...drawn.map(({ auc }) => auc)));
  const axes = {
    label: `Live AUC: ${decimal(drawn[0].auc)} in the first period, and ${decimal(drawn.at(-1).auc)} in the last`,
    widest: 680, height: 240,
    xMax: answers, xTicks: roundTicks(answers), xText: count, xTitle: "Answers, in order of time",
    yTicks: Array.from({ length: 11 - lowest }, (_, n) => (lowest + n) / 10), yText: (auc) => decimal(auc, 1), yTitle: "AUC",
  };
  return plot(axes, (x, y) => svg("g", { class: "series curve" },
    svg("polyline", { points: drawn.map(({ at, auc }) => `${x(at)},${y(auc)}`).join(" ") }),
    drawn.map(({ at, auc, until }) => svg("circle", { cx: x(at), cy: y(auc), r: 3.5 }, svg("title", {}, `${decimal(auc)} until ${moment(until)}`)))));
}

export function calibrationChart(bins) {
  const most = Math.max(...bins.map((bin) => bin.answers));
  const ticks = [0, 0.25, 0.5, 0.75, 1];
  const axes = {
    label: "Calibration: the share of right answers at each predicted chance",
    widest: 440, height: 300,
    xMax: 1, xTicks: ticks, xText: percent, xTitle: "Predicted chance",
    yTicks: ticks, yTitle: "Answered right",
  };
  return plot(axes, (x, y) => [
    svg("line", { class: "ideal", x1: x(0), y1: y(0), x2: x(1), y2: y(1) }),
    bins.map(({ predicted, observed, answers }) =>
      svg("circle", { class: "bin", cx: x(predicted), cy: y(observed), r: 2.5 + 6 * Math.sqrt(answers / most) },
        svg("title", {}, `Predicted ${percent(predicted)}, right ${percent(observed)}, ${counted(answers, "answer")}`))),
  ]);
}
