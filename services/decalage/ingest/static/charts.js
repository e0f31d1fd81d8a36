// The dashboard's tables and drawings.

import { element } from "./page.js";

const PARTS = ["waiting", "queueing", "computing"];
// A line is broken where no word came for this share of the period.
const GAP = 0.3;
// Less than this is drawn flat, and not magnified into hills.
const LEAST_TOP_MS = 5;

export function duration(ms) {
  if (ms === undefined) return "–";
  if (ms < 9.95) return `${ms.toFixed(1)} ms`;
  return ms < 999.5 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export const hint = (text, tag = "p") => element(tag, { className: "hint" }, text);

/** The first cell of each row heads it. */
export function table(rows, { heads, caption, className = "" }) {
  const row = ([head, ...cells]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, head),
      ...cells.map((cell) => element("td", {}, cell)),
    );
  const columns = heads?.map((head) => element("th", { scope: "col" }, head));
  return element(
    "table",
    { className },
    caption && element("caption", {}, caption),
    heads && element("thead", {}, element("tr", {}, ...columns)),
    element("tbody", {}, ...rows.map(row)),
  );
}

function mark(className, start, width) {
  const made = element("span", { className });
  made.style.left = `${100 * start}%`;
  if (width !== undefined) made.style.width = `${100 * width}%`;
  return made;
}

/** The parts of `stages`, end to end from `start`, in a track that is `scale` ms wide. */
function track(ms, stages, start, scale) {
  const made = element("div", { className: "track", role: "img" });
  const totals = { waiting: 0, queueing: 0, computing: 0 };
  for (const stage of stages) {
    for (const part of PARTS) {
      const length = ms[`${stage}.${part}`] ?? 0;
      made.append(mark(part, start / scale, length / scale));
      start += length;
      totals[part] += length;
    }
  }
  made.title = made.ariaLabel = PARTS.map((part) => `${part} ${duration(totals[part])}`).join(", ");
  return made;
}

/** One path through the stages: each one's mean time starts where the one before ends. */
export function path(caption, means, stages, names) {
  const passed = stages.filter((stage) => stage in means);
  const total = passed.reduce((sum, stage) => sum + means[stage], 0);
  let start = 0;
  const rows = passed.map((stage) => {
    const drawn = track(means, [stage], start, total);
    start += means[stage];
    return [names[stage], drawn, duration(means[stage])];
  });
  return table(rows, { caption: `${caption}: ${duration(total)} on average`, className: "bars" });
}

/** Words on one clock, each from its arrival to its final caption. */
export function waterfall(caption, words, stages) {
  const first = Math.min(...words.map((word) => word.arrived));
  const startOf = (word) => (word.arrived - first) * 1000;
  const scale = Math.max(...words.map((word) => startOf(word) + word.stages_ms.final_caption));
  const rows = words.map((word) => {
    const [ms, start] = [word.stages_ms, startOf(word)];
    const drawn = track(ms, stages, start, scale);
    drawn.append(
      mark("first", (start + ms.first_caption) / scale),
      mark("visible", (start + ms.visible) / scale),
    );
    return [element("bdi", {}, word.word), drawn, duration(ms.final_caption)];
  });
  return table(rows, { caption, className: "bars" });
}

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** One stage's percentiles between two instants. `points` are `{at, p50_ms, p95_ms, p99_ms}`. */
export function series(name, overall, points, [from, to]) {
  const top = Math.max(LEAST_TOP_MS, ...points.map((point) => point.p99_ms));
  const x = (point) => Math.max(0, (100 * (point.at - from)) / (to - from)).toFixed(2);
  const line = (run, key) => run.map((p) => `${x(p)},${(100 - (100 * p[key]) / top).toFixed(1)}`);
  const runs = [];
  points.forEach((point, i) => {
    if (point.at - points[i - 1]?.at <= GAP * (to - from)) runs.at(-1).push(point);
    else runs.push([point]);
  });
  const band = (key) => (run) => `M${line(run, key)} ${line(run, "p50_ms").reverse()}z`;
  const drawing = shape("svg", {
    viewBox: "0 0 100 100",
    preserveAspectRatio: "none",
    "aria-hidden": true,
  });
  drawing.append(
    shape("path", { class: "p99", d: runs.map(band("p99_ms")).join("") }),
    shape("path", { class: "p95", d: runs.map(band("p95_ms")).join("") }),
    shape("path", { class: "p50", d: runs.map((run) => `M${line(run, "p50_ms")}`).join("") }),
    shape("path", {
      class: "points",
      d: line(points, "p50_ms")
        .map((at) => `M${at}h0`)
        .join(""),
    }),
  );
  const figures = ["p50_ms", "p95_ms", "p99_ms"].map((key) => duration(overall?.[key]));
  const caption = element(
    "figcaption",
    { className: "row spread" },
    name,
    hint(figures.join(" · ")),
  );
  const clock = (at) => hint(new Date(at * 1000).toLocaleTimeString([], { hourCycle: "h23" }));
  const axis = [clock(from), points.length && hint(`0 to ${duration(top)}`), clock(to)];
  return element(
    "figure",
    {},
    caption,
    drawing,
    element("div", { className: "row spread" }, ...axis),
  );
}
