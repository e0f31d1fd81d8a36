// Draws a talk's sentences in a pane that follows the newest, until its reader scrolls back.

import {
  $,
  direction,
  element,
  fill,
  languageName,
  remember,
  showProblem,
  showState,
} from "./page.js";

/** About 40 minutes of speech. */
export const KEPT_SENTENCES = 500;
export const NO_PLACE = new Error("This address names no talk. Add ?room=NAME or ?session=ID.");
const AT_END_PX = 8;

export function paragraph({ text, language, final }, className = "") {
  const made = element("p", { className, lang: language, dir: direction(language) }, text);
  if (!final) {
    made.classList.add("draft");
    made.setAttribute("aria-hidden", "true");
  }
  return made;
}

export function drawSentence(row) {
  if (row.hidden) return [];
  return [
    row.newSpeaker && element("p", { className: "speaker", dir: "auto" }, row.newSpeaker),
    paragraph(row, "text"),
    row.original && !row.original.hidden && paragraph(row.original, "original"),
  ];
}

const look = (row) => row && `${row.language} ${row.final} ${row.hidden} ${row.text}`;

export class Pane {
  #note = element("p", { className: "note" });
  #list = element("ol", { className: "sentences" });
  #scroller = element("div", { className: "scroller", tabIndex: 0 }, this.#note, this.#list);
  #latest = element("button", { className: "latest primary", hidden: true }, "↓ Back to live");
  #items = new Map();
  #draw;
  #scrolledTo = 0;
  #hold = 0;

  /** `draw` gives the elements of one row. */
  constructor(parent, draw = drawSentence) {
    this.#draw = draw;
    Object.assign(this.#scroller, { role: "region", ariaLabel: "Captions" });
    // The browser's own translator would rewrite the captions under the reader's eyes.
    this.#list.translate = false;
    parent.append(this.#scroller, this.#latest);
    this.#scroller.onscroll = () => this.#noteScrolling();
    this.#latest.onclick = () => {
      this.#latest.hidden = true;
      this.#scroller.focus();
      this.#follow();
    };
    const resized = new ResizeObserver(() => this.#follow());
    resized.observe(this.#list);
    resized.observe(this.#scroller);
  }

  /** Keep the rows still for a moment. */
  hold(milliseconds) {
    clearTimeout(this.#hold);
    this.#hold = setTimeout(() => {
      this.#hold = 0;
      this.#follow();
    }, milliseconds);
  }

  /** Redraw only the rows that changed. `note` stands above them. */
  show(rows, note) {
    this.#noteScrolling();
    fill(this.#note, note);
    this.#note.hidden = !note;
    const indices = new Set(rows.map((row) => row.index));
    for (const [index, { item }] of this.#items) {
      if (!indices.has(index) && this.#items.delete(index)) item.remove();
    }
    let next = null;
    for (let i = rows.length - 1; i >= 0; i--) {
      const { speaker } = rows[i];
      next = this.#place(rows[i], speaker !== rows[i - 1]?.speaker && speaker, next);
    }
    this.#follow();
  }

  #place(row, newSpeaker, next) {
    if (!this.#items.has(row.index)) {
      this.#items.set(row.index, { item: this.#list.insertBefore(element("li"), next) });
    }
    const entry = this.#items.get(row.index);
    const now = `${newSpeaker}\n${look(row)}\n${look(row.original)}`;
    if (entry.look !== now) {
      const { item } = Object.assign(entry, { look: now });
      const hadFocus = item.contains(document.activeElement);
      fill(item, ...this.#draw({ ...row, newSpeaker }));
      item.hidden = !item.firstChild;
      if (hadFocus) Object.assign(item, { tabIndex: -1 }).focus({ preventScroll: true });
    }
    return entry.item;
  }

  /** Only a move upwards stops the following; text that grows under the reader does not. */
  #noteScrolling() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    if (scrollHeight - scrollTop - clientHeight < AT_END_PX) this.#latest.hidden = true;
    else if (scrollTop < this.#scrolledTo - AT_END_PX) this.#latest.hidden = false;
  }

  #follow() {
    if (!this.#latest.hidden || this.#hold) return;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#scrolledTo = this.#scroller.scrollTop;
  }
}

export function showLanguages(talk) {
  const option = (tag) => element("option", { value: tag, lang: tag }, languageName(tag));
  fill($("language"), ...talk.languages.map(option));
  $("language").value = talk.language;
  $("language").hidden = talk.languages.length < 2;
  $("language").onfocus = () => talk.refresh();
  $("language").onchange = ({ target }) => {
    talk.choose({ language: target.value });
    remember({ language: target.value });
  };
}

/** Draw `talk` on a page that does nothing but read it. */
export function showTalk(talk, pane) {
  const rows = talk.rows();
  const empty = talk.done ? "This talk has ended." : "Captions will appear here.";
  const shortened = rows[0]?.index > 0 && "Earlier sentences are not shown here.";
  pane.show(rows, rows.length ? shortened : !talk.error && empty);
  showLanguages(talk);
  showState(talk.state);
  showProblem(talk.error);
}
