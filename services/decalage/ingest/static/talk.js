// Follows a session or a room, and holds the latest sentences of its current talk.

import { Emitter, Viewer } from "./decalage.js";
import { primary, token } from "./page.js";

// Nothing is pushed after a talk's end, so later edits are asked for, ever less often.
const FIRST_RECHECK_MS = 2000;
const LAST_RECHECK_MS = 60_000;
// A talk's past comes in a burst, which is not drawn. A draft ends it, or else a pause.
const BEFORE_BURST_MS = 1000;
const AFTER_BURST_MS = 100;

/** Dispatches `change` at most once a frame, and `final` and `edit` for the language shown. */
export class Talk extends Emitter {
  session = null;
  source = null;
  /** The source and the targets. */
  languages = [];

  #viewer;
  #kept;
  #wanted;
  #original;
  #tracks = new Map();
  #frame = 0;
  #timer = 0;
  #catchingUp = 0;

  /** Keeps `kept` finals a language. With `original`, follows the source beside `language`. */
  constructor(place, { kept, language, original = false }) {
    super();
    [this.#kept, this.#wanted, this.#original] = [kept, primary(language), original];
    // A right guess saves connecting twice. A session, unlike a room, would refuse a wrong one.
    const languages = place.room ? [this.#wanted || primary(navigator.language)] : [];
    this.#viewer = new Viewer({ ...place, languages, last: kept, token })
      .on("ready", (event) => this.#ready(event))
      .on("captions", (event) => this.#captions(event))
      .on("edit", (event) => this.#edit(event))
      .on("done", () => {
        this.#catchUp(0);
        this.#recheck(FIRST_RECHECK_MS);
      })
      .on("state", () => this.#change());
  }

  get done() {
    return this.#viewer.done;
  }

  get error() {
    return this.#viewer.error;
  }

  /** The one chosen if the talk has it; otherwise the browser's own, or the source. */
  get language() {
    const liked = [this.#wanted, ...navigator.languages.map(primary)];
    return liked.find((tag) => this.languages.includes(tag)) ?? this.source;
  }

  get state() {
    if (this.done) return "Ended";
    if (this.#viewer.state === "reconnecting") return "Reconnecting";
    return this.error ? "Offline" : this.source ? "Live" : "Waiting";
  }

  choose({ language = this.#wanted, original = this.#original }) {
    [this.#wanted, this.#original] = [primary(language), original];
    this.#subscribe();
  }

  /** Ask again for the talk's languages, and for edits made since its end. */
  refresh() {
    if (!this.error) this.#viewer.reconnect();
  }

  close() {
    this.#viewer.close();
    cancelAnimationFrame(this.#frame);
    clearTimeout(this.#timer);
    clearTimeout(this.#catchingUp);
  }

  /** The sentences to show, oldest first, each with its `original` if that was asked for. */
  rows() {
    const rows = this.#sentences(this.language);
    if (!this.#original || this.language === this.source) return rows;
    const originals = new Map(this.#sentences(this.source).map((each) => [each.index, each]));
    return rows.map((row) => ({ ...row, original: originals.get(row.index) ?? null }));
  }

  #sentences(language) {
    const track = this.#tracks.get(language);
    return track ? [...track.finals.values(), ...track.tail] : [];
  }

  #ready({ session, source, targets, resumed }) {
    if (!resumed) this.#tracks.clear();
    if (!resumed || this.#catchingUp) this.#catchUp(source ? BEFORE_BURST_MS : 0);
    Object.assign(this, { session, source, languages: source ? [source, ...targets] : [] });
    this.#subscribe();
  }

  /** An audience is large, so each member takes only what it shows, once that is settled. */
  #subscribe() {
    const settled = this.source && (!this.#wanted || this.#wanted === this.language);
    const needed = [this.language, ...(this.#original ? [this.source] : [])];
    if (this.#viewer.follow(settled ? needed : [])) {
      this.#tracks.clear(); // a language that was not followed has missed its edits
      this.#catchUp(BEFORE_BURST_MS);
    }
    this.#change();
  }

  #captions({ language, sentences }) {
    if (!this.source) this.refresh(); // the speaker has come
    if (!this.languages.includes(language)) this.languages.push(language);
    if (!this.#tracks.has(language)) this.#tracks.set(language, { finals: new Map(), tail: [] });
    const track = this.#tracks.get(language);
    track.tail = [];
    for (const sentence of sentences) {
      sentence.language = language;
      if (!sentence.final) track.tail.push(sentence);
      else {
        track.finals.set(sentence.index, sentence);
        this.#tell("final", sentence);
      }
    }
    for (const index of track.finals.keys()) {
      if (track.finals.size <= this.#kept) break;
      track.finals.delete(index);
    }
    if (this.#catchingUp) this.#catchUp(sentences.at(-1)?.final ? AFTER_BURST_MS : 0);
    this.#change();
  }

  #edit({ language, index, text, hidden }) {
    const sentence = this.#tracks.get(language)?.finals.get(index);
    if (sentence) this.#tell("edit", Object.assign(sentence, { text, hidden }));
    this.#change();
  }

  #tell(type, sentence) {
    if (sentence.language === this.language) this.emit(type, sentence);
  }

  #catchUp(pauseMs) {
    clearTimeout(this.#catchingUp);
    this.#catchingUp = pauseMs && setTimeout(() => this.#catchUp(0), pauseMs);
    this.#change();
  }

  #recheck(afterMs) {
    clearTimeout(this.#timer);
    const spreadMs = afterMs * (0.5 + Math.random());
    this.#timer = setTimeout(() => {
      if (!this.done) return;
      this.refresh();
      this.#recheck(Math.min(1.3 * afterMs, LAST_RECHECK_MS));
    }, spreadMs);
  }

  #change() {
    if (this.error?.code === "not_found") this.#tracks.clear(); // it has been deleted
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (!this.#catchingUp) this.emit("change");
    });
  }
}
