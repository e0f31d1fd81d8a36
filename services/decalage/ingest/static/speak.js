// The speaker's page: words from the microphone or the keyboard, and the audience's link.

import { Speaker, randomId } from "./decalage.js";
import { Microphone, unavailable } from "./microphone.js";
import { $, call, fill, link, place, primary, remember, token } from "./page.js";
import { showName, showProblem, showState } from "./page.js";
import { Pane, showLanguages } from "./pane.js";
import { adopt, fields, readSettings, targets } from "./settings.js";
import { Talk } from "./talk.js";

const KEPT_SENTENCES = 50;

const words = $("typing").elements.words;
const pane = new Pane($("captions"));
let talk = null;
let speaker = null;
let microphone = null;
let isEnding = false;
/** The typed words that have been sent as a draft. */
let typed = "";

/** Run a listener, and show what it throws. */
const guarded = (listener) => async (event) => {
  try {
    await listener(event);
  } catch (error) {
    showProblem(error);
  }
  draw();
};

function draw() {
  const rows = talk.rows();
  pane.show(rows, !rows.length && "Start the microphone or type, and captions appear here.");
  showLanguages(talk);
  const language = targets()[0] ?? primary(fields.source.value);
  $("overlay").href = `${$("link").href.replace("/view?", "/overlay?")}&language=${language}`;
  showState(speaker?.state === "reconnecting" ? "Reconnecting" : talk.state);
  fields.source.disabled = fields.room.disabled = Boolean(speaker);
  words.disabled = Boolean(microphone) || isEnding;
  $("finish").disabled = isEnding || !(speaker || (talk.source && !talk.done));
  $("microphone").disabled = Boolean(unavailable) || isEnding;
  $("microphone").classList.toggle("listening", Boolean(microphone));
  fill($("microphone"), microphone ? "Stop the microphone" : "Start the microphone");
}

/** Show the place that the address names, and its audience's link. */
async function enter() {
  if (!place()) remember({ session: `talk-${randomId()}` });
  const where = place();
  talk?.close();
  talk = new Talk(where, { kept: KEPT_SENTENCES, language: targets()[0], original: true });
  let adopted = null;
  talk.on("change", () => {
    if (!speaker && talk.source && adopted !== talk.session) {
      adopt(talk);
      talk.choose({ language: targets()[0] });
    }
    adopted = talk.source && talk.session;
    draw();
  });
  fields.room.value = where.room ?? "";
  showName(where.room ?? "Speak");
  $("share").hidden = true;
  const { url } = await call("POST", "v1/tokens", { body: { scope: "viewer", ...where } });
  if (JSON.stringify(where) !== JSON.stringify(place())) return;
  $("link").href = $("link").textContent = url;
  $("qr").src = $("poster").href = link("v1/qr.svg", { text: url });
  $("local").hidden = !/^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(url).hostname);
  $("share").hidden = false;
}

/** The speaker, connected by the first word: an open page alone takes over nobody's talk. */
function speaking() {
  if (speaker) return speaker;
  const { glossary, ...settings } = readSettings();
  if (talk.done && place().session) {
    throw new Error("This talk has ended. Name a room to give one talk after another.");
  }
  showProblem(null);
  const source = fields.source.value;
  speaker = new Speaker({ ...place(), ...settings, source, token, captions: false });
  speaker.on("error", (error) => {
    showProblem(error);
    giveBack([error.refused]);
  });
  speaker.on("state", (state) => {
    if (speaker.error || state === "open") showProblem(speaker.error);
    if (state === "closed") {
      giveBack(speaker.unsent);
      [speaker, isEnding] = [null, false];
      microphone?.stop();
    }
    draw();
  });
  if (glossary.length) speaker.configure({ glossary });
  return speaker;
}

/** Words that the server did not take go back to the keyboard. */
function giveBack(messages) {
  words.value = [...messages.map((each) => each?.final), words.value].filter(Boolean).join(" ");
}

function sendTyped() {
  if (words.value.trim()) speaking().send({ final: words.value });
  words.value = typed = "";
}

$("microphone").onclick = guarded(() => {
  if (microphone) return microphone.stop();
  sendTyped();
  speaking();
  fill($("microphone-problem"));
  microphone = new Microphone(fields.source.value)
    .on("hypothesis", (hypothesis) => {
      speaker?.send(hypothesis);
      if (hypothesis.partial) fill($("microphone-problem"));
    })
    .on("problem", (error) => fill($("microphone-problem"), error.message))
    .on("stopped", () => {
      microphone = null;
      if (isEnding) speaker.end();
      draw();
    });
});

words.oninput = guarded(() => {
  // The word being typed would be shown and translated in pieces.
  const whole = words.value.slice(0, words.value.lastIndexOf(" ") + 1).trim();
  if (whole !== typed) speaking().send({ partial: whole });
  typed = whole;
});

$("typing").onsubmit = guarded((event) => {
  event.preventDefault();
  sendTyped();
});

$("finish").onclick = guarded(() => {
  sendTyped();
  speaking();
  isEnding = true;
  if (microphone) microphone.stop();
  else speaker.end();
});

$("settings").onchange = guarded(async ({ target }) => {
  showProblem(null);
  if (target === fields.room) {
    if (!target.reportValidity()) return;
    remember({ room: target.value, session: null });
    return enter();
  }
  talk.choose({ language: targets()[0] });
  const settings = readSettings();
  speaker?.configure(settings);
});

addEventListener("beforeunload", (event) => {
  if (microphone || speaker?.unsent.length) event.preventDefault();
});
if (unavailable) fill($("microphone-note"), `${unavailable} You can type instead.`);
guarded(enter)();
