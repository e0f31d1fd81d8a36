// Two transparent lines for a browser source in OBS. It is on air, so it never shows an error.

import { $, fill, place, query } from "./page.js";
import { NO_PLACE, paragraph } from "./pane.js";
import { Talk } from "./talk.js";

const LINES = 2;
// More than are shown, because some may be hidden.
const KEPT_SENTENCES = 10;
const HOLD_S = Number(query.get("hold")) || 8;

if (!place()) throw NO_PLACE;
$("lines").style.setProperty("--size", Number(query.get("size")) || 1);

const talk = new Talk(place(), { kept: KEPT_SENTENCES, language: query.get("language") });
let newest = null;
let hasSeenItLive = false;
let timer = 0;
/** Finals up to this one have had their time, and do not come back. */
let expired = null;

function draw() {
  const isOver = (row) => expired?.session === talk.session && row.index <= expired.index;
  const rows = talk.rows().filter((row) => !row.hidden && !isOver(row));
  fill($("lines"), ...rows.slice(-LINES).map((row) => paragraph(row)));
}

function expire() {
  expired = { session: talk.session, index: talk.rows().findLast((row) => row.final)?.index };
  timer = 0;
  fill($("lines"));
}

talk.on("change", () => {
  if (talk.error) console.error(talk.error.message);
  const last = talk.rows().at(-1);
  // A talk that was over before the page opened is not put on air again.
  if (place().session && talk.done && !hasSeenItLive) return expire();
  hasSeenItLive ||= Boolean(talk.session);
  const look = last && `${talk.session} ${last.index} ${last.text}`;
  if (look && look !== newest) {
    newest = look;
    clearTimeout(timer);
    timer = setTimeout(expire, HOLD_S * 1000);
  }
  if (timer) draw();
});
