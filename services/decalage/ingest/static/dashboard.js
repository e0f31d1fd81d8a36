// The operator's view of latency and load, for all sessions or for one.

import { duration, hint, path, series, table, waterfall } from "./charts.js";
import { address } from "./decalage.js";
import { $, call, element, fill, link, query, remember, showName, showProblem } from "./page.js";

const NAMES = {
  recogniser: "Recogniser",
  first_caption: "First caption",
  visible: "Visible",
  final_caption: "Final caption",
  ingest: "Ingest",
  segmenter_draft: "Segmenter, draft",
  first_pass: "First pass",
  segmenter: "Segmenter, final",
  second_pass: "Second pass",
};
const TILES = {
  recogniser: "spoken to arrived",
  first_caption: "arrived to drafted",
  visible: "arrived to on screen",
  final_caption: "arrived to final",
};
const DRAFT_PATH = ["ingest", "segmenter_draft", "first_pass"];
const FINAL_PATH = ["ingest", "segmenter", "second_pass"];
const WATERFALL_WORDS = 16;
const LISTED_SESSIONS = 20;
const REFRESH_MS = 1000;
const WHEN = new Intl.DateTimeFormat([], {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

const period = $("period").elements.window;
/** The slots of time read so far, by their start. Only newer ones are asked for again. */
let slots = new Map();
let since = null;
let slotS = null;
let shown = null;
let timer = 0;
let asked = 0;

const windowS = () => Number(period.value) || null;
const get = (route, given) => call("GET", route, { query: given });
const anchor = (text, href, className = "") => element("a", { href, className }, text);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function tile(name, figure, ...notes) {
  const heading = [element("h3", {}, name), element("strong", {}, figure)];
  return element("div", { className: "card" }, ...heading, ...notes.map((note) => hint(note)));
}

function drawLatency({ verdict, stages, means_ms, erasure }) {
  $("verdict").dataset.level = verdict.level;
  fill($("headline"), verdict.headline);
  fill($("advice"), verdict.advice);
  const tiles = Object.entries(TILES).map(([stage, meaning]) => {
    const { p50_ms, p95_ms } = stages[stage] ?? {};
    const missing = stage === "recogniser" ? "needs audio times" : "no words yet";
    const spread = stages[stage] ? `median; p95 ${duration(p95_ms)}` : missing;
    return tile(NAMES[stage], duration(p50_ms), meaning, spread);
  });
  const erased = erasure.per_word?.toFixed(2) ?? "–";
  fill($("tiles"), ...tiles, tile("Erasure", erased, "words taken back", "for each final word"));
  fill(
    $("parts"),
    "first_caption" in stages
      ? path("To its first caption", means_ms, DRAFT_PATH, NAMES)
      : hint("No words in this period."),
    "final_caption" in stages && path("To its final caption", means_ms, FINAL_PATH, NAMES),
  );
}

function drawHistory({ start, end, slot_s, stages, history }) {
  for (const slot of history) slots.set(slot.at, slot.stages);
  for (const at of slots.keys()) if (at + slot_s <= start) slots.delete(at);
  const ordered = [...slots].sort(([a], [b]) => a - b);
  const isWhole = !windowS() && ordered.length;
  const span = isWhole ? [ordered[0][0], ordered.at(-1)[0] + slot_s] : [start, end];
  const figures = Object.keys(NAMES)
    .filter((stage) => stage in stages)
    .map((stage) => {
      const points = ordered.filter(([, all]) => stage in all);
      const placed = points.map(([at, all]) => ({ at, ...all[stage] }));
      return series(NAMES[stage], stages[stage], placed, span);
    });
  fill($("history"), ...(figures.length ? figures : [hint("No words in this period.")]));
}

/** The last few words in one language. A word has a record for each target. */
async function latestWords(session) {
  if (!session) return [];
  const route = `v1/sessions/${session.id}/latency/words`;
  const limit = WATERFALL_WORDS * Math.max(1, session.targets.length);
  const { total } = await get(route, { limit: 1 });
  const { words } = await get(route, { limit, offset: Math.max(0, total - limit) });
  return words.filter((word) => word.language === words.at(-1).language).slice(-WATERFALL_WORDS);
}

function drawWords(session, words) {
  const caption = words.length && `${session.id}, in ${words[0].language}`;
  fill(
    $("waterfall"),
    caption ? waterfall(caption, words, FINAL_PATH) : hint("No sentence is final yet."),
  );
}

function drawWorkers({ workers, backlog, backlog_s, sessions, viewers }) {
  const rows = Object.entries(workers).map(([stage, alive]) => [
    stage[0].toUpperCase() + stage.slice(1),
    String(alive.length),
    count(backlog[stage], "update"),
    backlog[stage] ? duration(backlog_s[stage] * 1000) : "–",
  ]);
  const heads = ["Stage", "Workers", "Backlog", "Oldest"];
  const load = `${count(sessions, "live session")} and ${count(viewers, "viewer")}`;
  fill($("workers"), table(rows, { heads }), hint(load));
}

const languagesOf = ({ source, targets }) =>
  [source, targets.join(", ")].filter(Boolean).join(" → ");
const openedAt = ({ opened }) => (opened ? WHEN.format(opened * 1000) : "–");

function stateOf({ finished }) {
  const state = element("span", { className: "state" }, finished ? "Ended" : "Live");
  state.dataset.state = state.textContent;
  return state;
}

function drawSessions(sessions) {
  const rows = sessions.map((session) => [
    anchor(session.id, link("dashboard", { session: session.id })),
    session.room ?? "–",
    languagesOf(session),
    openedAt(session),
    stateOf(session),
  ]);
  const heads = ["Session", "Room", "Languages", "Opened", "State"];
  fill($("sessions"), rows.length ? table(rows, { heads }) : hint("Nobody has spoken yet."));
}

/** Links to files get passed on, so they carry a viewer's token and not the operator's. */
function drawSession(session, token) {
  const rows = session.languages.map((language) => {
    const file = (kind) =>
      address(`v1/sessions/${session.id}/transcript.${kind}`, { language, token });
    return [
      `Transcript in ${language}`,
      ...["txt", "srt", "vtt", "json"].map((kind) => anchor(kind, file(kind))),
    ];
  });
  const where = { session: session.id };
  const about = [languagesOf(session), session.room && `room ${session.room}`, openedAt(session)];
  fill($("sessions-title"), "This session");
  fill(
    $("sessions"),
    element("p", { className: "row spread" }, about.filter(Boolean).join(" · "), stateOf(session)),
    table(rows, {}),
    element(
      "p",
      { className: "row" },
      anchor("Correct captions", link("edit", where), "button small"),
      anchor("Links to share", link("", where), "button small"),
    ),
  );
}

async function chosenSession() {
  const room = query.get("room");
  const id = room
    ? (await get(`v1/rooms/${encodeURIComponent(room)}`)).sessions.at(-1)
    : query.get("session");
  return id ? get(`v1/sessions/${encodeURIComponent(id)}`) : null;
}

async function refresh(turn) {
  const chosen = await chosenSession();
  // Nothing recent is known of a talk that is over.
  if (chosen?.finished && !query.has("window") && !shown) period.value = "all";
  const subject = `${chosen?.id} ${period.value}`;
  const [figures, listed, viewer] = await Promise.all([
    get("v1/dashboard", {
      session: chosen?.id,
      window: windowS(),
      since: subject === shown ? since : 0,
    }),
    chosen ? { sessions: [chosen] } : get("v1/sessions", { limit: LISTED_SESSIONS }),
    chosen && call("POST", "v1/tokens", { body: { scope: "viewer", session: chosen.id } }),
  ]);
  const watched = listed.sessions.find((session) => !session.finished) ?? listed.sessions[0];
  const words = await latestWords(watched);
  if (turn !== asked) return;

  // As a session grows older, all of it is drawn in longer slots.
  const isOutgrown = subject === shown && figures.slot_s !== slotS;
  if (subject !== shown) slots = new Map();
  [shown, since, slotS] = [isOutgrown ? "" : subject, figures.next, figures.slot_s];
  if (isOutgrown) return refresh(turn);
  showName(chosen?.id ?? "Dashboard");
  $("back").hidden = !chosen;
  drawLatency(figures);
  drawHistory(figures);
  drawWords(watched, words);
  drawWorkers(figures.status);
  if (chosen) drawSession(chosen, viewer.token);
  else drawSessions(listed.sessions);
  showProblem(null);
}

/** Ingest also carries the captions, so it is asked again only once it has had a rest. */
async function poll() {
  clearTimeout(timer);
  if (document.hidden) return;
  const [turn, began] = [++asked, performance.now()];
  await refresh(turn).catch((error) => {
    showProblem(error);
    $("verdict").dataset.level = "idle";
    fill($("headline"), "These figures are out of date");
    fill($("advice"));
  });
  const rest = Math.min(Math.max(REFRESH_MS, 20 * (performance.now() - began)), 5 * REFRESH_MS);
  if (turn === asked) timer = setTimeout(poll, rest);
}

period.value = query.get("window") ?? period.value;
$("back").href = link("dashboard");
$("period").onchange = () => {
  remember({ window: period.value });
  poll();
};
document.addEventListener("visibilitychange", poll);
poll();
