// The front page. Each link carries a token for no more than its page needs.

import { $, call, link, place, showProblem } from "./page.js";

const TYPING_MS = 300;

const room = $("choice").elements.room;
const given = place();
const anchors = [...document.querySelectorAll("[data-page]")];
let timer = 0;

async function addressOf(page, where) {
  if (page === "dashboard") return link(page);
  if (page === "edit") return link(page, where);
  const scope = page === "speak" ? "speaker" : "viewer";
  const { url } = await call("POST", "v1/tokens", { body: { scope, ...where } });
  // A public URL without HTTPS gets no microphone, but localhost does.
  if (page === "speak" && isSecureContext && url.startsWith("http:")) {
    return new URL(`speak${new URL(url).search}`, location).href;
  }
  return url.replace(/[a-z]+\?/, `${page}?`);
}

async function update() {
  const turn = timer;
  if (!room.reportValidity()) return;
  const where = given?.session ? given : { room: room.value };
  const addresses = await Promise.all(anchors.map((a) => addressOf(a.dataset.page, where)));
  if (turn === timer) anchors.forEach((anchor, i) => (anchor.href = addresses[i]));
  showProblem(null);
}

room.value = given?.room ?? room.value;
$("choice").hidden = Boolean(given?.session);
$("choice").onsubmit = (event) => event.preventDefault();
room.oninput = () => {
  for (const anchor of anchors) anchor.removeAttribute("href");
  clearTimeout(timer);
  timer = setTimeout(() => update().catch(showProblem), TYPING_MS);
};
update().catch(showProblem);
