// The audience's page.

import { $, fill, link, place, query, remember, showName, showProblem } from "./page.js";
import { KEPT_SENTENCES, NO_PLACE, Pane, paragraph, showTalk } from "./pane.js";
import { Talk } from "./talk.js";

// A screen reader hears the last few of a burst, and so not a whole talk on joining it.
const BURST_MS = 200;
const ANNOUNCED = 3;

const settings = $("settings").elements;

function applySettings() {
  document.documentElement.dataset.theme = settings.theme.value;
  $("captions").style.setProperty("--size", settings.size.value);
}

function announceFinals(talk) {
  let [burst, timer] = [[], 0];
  talk.on("final", (sentence) => {
    burst = [...burst, sentence].slice(-ANNOUNCED);
    clearTimeout(timer);
    timer = setTimeout(() => {
      const heard = burst.splice(0).filter((each) => !each.hidden);
      $("announcer").replaceChildren(...heard.map((each) => paragraph(each)));
    }, BURST_MS);
  });
  talk.on("edit", () => fill($("announcer")));
}

function keepScreenOn() {
  // Refused without HTTPS, in the background and on a low battery, none of which matters.
  navigator.wakeLock?.request().catch(() => {});
}

function start(where) {
  const original = settings.original.checked;
  const talk = new Talk(where, { kept: KEPT_SENTENCES, language: query.get("language"), original });
  const pane = new Pane($("captions"));
  showName(where.room ?? "Live captions");
  announceFinals(talk);
  talk.on("change", () => {
    showTalk(talk, pane);
    if (talk.error) fill($("announcer"));
    const path = `v1/sessions/${talk.session}/transcript.txt`;
    $("transcript").href = link(path, { language: talk.language });
    $("transcript").hidden = !talk.source;
  });
  settings.original.onchange = ({ target }) => talk.choose({ original: target.checked });
  keepScreenOn();
  document.addEventListener("visibilitychange", keepScreenOn);
}

settings.size.value = query.get("size") ?? 1;
settings.theme.value = query.get("theme") ?? "auto";
settings.original.checked = query.get("original") === "on";
applySettings();
$("settings").oninput = applySettings;
$("settings").onchange = () =>
  remember({ original: null, ...Object.fromEntries(new FormData($("settings"))) });
$("full-screen").hidden = !document.fullscreenEnabled;
$("full-screen").onclick = () => {
  $("settings").hidePopover();
  if (document.fullscreenElement) document.exitFullscreen();
  else document.documentElement.requestFullscreen();
};

if (place()) start(place());
else showProblem(NO_PLACE);
