// Decalage's client for browsers. It reconnects by itself, and neither loses nor doubles a word.
//
//   const talk = new Speaker({ room: "main", targets: ["de"], token });
//   talk.send({ final: "good morning", partial: "every one" });
//   new Viewer({ room: "main", languages: ["de"], token }).on("captions", (event) => …);

const SERVER = new URL("..", import.meta.url).href;
const MAX_MESSAGE_BYTES = 1 << 20;
const FIRST_RETRY_MS = 200;
const LAST_RETRY_MS = 5000;
// A shorter outage is not reported.
const UNNOTICED_MS = 2000;
// A browser cannot ping, and a socket whose network has gone may never close. After this much
// silence it is replaced; a speaker's only if it is owed an answer.
const ANSWER_MS = 8000;
const SILENCE_MS = 20_000;

const about = (milliseconds) => milliseconds * (0.75 + Math.random() / 2);

/** The server refused something, or could not be reached (code `connection`). */
export class ServerError extends Error {
  constructor({ code, message, seq, refused }) {
    super(message);
    Object.assign(this, { code, seq, refused });
  }
}

export function randomId() {
  const bytes = crypto.getRandomValues(new Uint8Array(6));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** An address on the server. Empty values are left out of its query, and lists are repeated. */
export function address(path, query = {}, url = SERVER) {
  const made = new URL(path, url.replace(/\/?$/, "/"));
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) {
      if ((value ?? "") !== "") made.searchParams.append(name, value);
    }
  }
  return made;
}

/** One HTTP request, with JSON both ways. Throws a `ServerError`. */
export async function request(method, path, { query, body, token, url } = {}) {
  const headers = {
    ...(token && { Authorization: `Bearer ${token}` }),
    ...(body && { "Content-Type": "application/json" }),
  };
  const options = { method, headers, body: JSON.stringify(body) };
  const response = await fetch(address(path, query, url), {
    ...options,
    signal: AbortSignal.timeout(SILENCE_MS),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok) return answer;
  const unreachable = { code: "connection", message: "The server cannot be reached." };
  throw new ServerError(answer?.code ? answer : unreachable);
}

export class Emitter extends EventTarget {
  on(type, listener) {
    this.addEventListener(type, (event) => listener(event.detail));
    return this;
  }

  emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

/** Emits the server's events by their type, and `state`. */
class Client extends Emitter {
  /** connecting, open, reconnecting or closed. */
  state = "connecting";
  /** Why the server last refused the connection, until it accepts one. */
  error = null;
  session = null;
  cursor = null;
  done = false;

  /** The cursor from which to read a talk, if not from its start. */
  _from = null;
  _server;

  #socket = null;
  #attempt = 0;
  #retryMs = FIRST_RETRY_MS;
  #timer = 0;
  #outage = 0;
  #wake = () => document.hidden || this.reconnect();

  constructor({ session, room, url, token }) {
    super();
    if (!session && !room) throw new TypeError("give a session or a room");
    this.session = session ?? null;
    this._server = { url, token };
    queueMicrotask(() => this.state === "closed" || this.reconnect());
  }

  /** Connect afresh, and carry on from the cursor. */
  async reconnect() {
    this.#drop();
    const attempt = this.#attempt;
    const [path, query] = await this._route();
    if (attempt !== this.#attempt) return;
    const target = address(path, { ...query, token: this._server.token }, this._server.url);
    target.protocol = target.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(target));
    let [opened, refusal] = [false, null];
    socket.onopen = () => {
      opened = true;
      this._watch(SILENCE_MS);
      this._opened();
    };
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      refusal = event.type === "error" ? new ServerError(event) : null;
      if (!refusal || event.seq !== undefined || event.cursor) this.#receive(event);
    };
    socket.onclose = async ({ code }) => {
      // A browser is not told why a handshake failed, but the same request over HTTP is.
      if (!opened) refusal = await request("GET", path, this._server).catch((error) => error);
      const isRefused = opened
        ? code >= 4000
        : ["unauthorized", "forbidden"].includes(refusal?.code);
      if (this.#socket === socket) this._lost(isRefused ? refusal : null);
    };
    this._watch(ANSWER_MS);
    addEventListener("online", this.#wake);
    document.addEventListener("visibilitychange", this.#wake);
  }

  close(error = null) {
    this.#drop();
    removeEventListener("online", this.#wake);
    document.removeEventListener("visibilitychange", this.#wake);
    this._enter("closed", error);
  }

  _enter(state, error = null) {
    clearTimeout(this.#outage);
    this.#outage = 0;
    if (state === this.state && error === this.error) return;
    Object.assign(this, { state, error });
    this.emit("state", state);
  }

  /** Give the connection up unless something comes within this time; null waits for ever. */
  _watch(milliseconds) {
    clearTimeout(this.#timer);
    if (!milliseconds) return;
    this.#timer = setTimeout(() => {
      this.#retryMs = FIRST_RETRY_MS;
      this._lost();
    }, about(milliseconds));
  }

  _lost(refusal = null) {
    if (refusal && refusal.code !== "full") return this.close(refusal);
    this.#drop();
    if (refusal) this._enter("reconnecting", refusal);
    this.#outage ||= setTimeout(() => this._enter("reconnecting", this.error), UNNOTICED_MS);
    this.#timer = setTimeout(() => this.reconnect(), about(this.#retryMs));
    this.#retryMs = Math.min(2 * this.#retryMs, LAST_RETRY_MS);
  }

  /** With no cursor at all, a room would pass over this talk once it has ended. */
  _start() {
    return this._from?.endsWith(`.${this.session}`) ? this._from : `0.${this.session}`;
  }

  _transmit(text) {
    this.#socket.send(text);
  }

  _opened() {}

  _dropped() {}

  #receive(event) {
    this.#retryMs = FIRST_RETRY_MS;
    if (event.type === "ready") {
      if (event.session !== this.session) this.cursor = null;
      event.resumed = this.cursor !== null;
      this.done &&= event.resumed;
      this.session = event.session;
      this.cursor ??= this._start();
      this._enter("open");
    }
    this.cursor = event.cursor ?? this.cursor;
    const isRepeat = event.type === "done" && this.done;
    this.done ||= event.type === "done";
    this._took(event);
    if (!isRepeat) this.emit(event.type, event.type === "error" ? new ServerError(event) : event);
  }

  #drop() {
    this.#attempt++;
    clearTimeout(this.#timer);
    this._dropped();
    if (!this.#socket) return;
    Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#socket = null;
  }
}

const pathOf = (kind, name, socket) => `v1/${kind}s/${encodeURIComponent(name)}/${socket}`;

/** Reads a session until it is done, or a room's talks one after another. */
export class Viewer extends Client {
  #room;
  #languages;
  #last;

  /** With `last`, skips all but about that many of the sentences said before it came. */
  constructor({ languages = [], last, ...options }) {
    super(options);
    [this.#room, this.#languages, this.#last] = [options.room, languages, last];
  }

  /** Read these languages, or all if there are none. Returns whether the talk starts again. */
  follow(languages) {
    const covers = (all, some) =>
      !all.length || (some.length > 0 && some.every((tag) => all.includes(tag)));
    const [had, keeps] = [covers(this.#languages, languages), covers(languages, this.#languages)];
    if (had && keeps) return false;
    this.#languages = languages;
    if (!had) this.cursor = null;
    this.reconnect();
    return !had;
  }

  async _route() {
    const own = pathOf("session", this.session, "captions");
    const path = this.#room ? pathOf("room", this.#room, "captions") : own;
    if (this.#last && !this.cursor) {
      const options = { ...this._server, query: { last: this.#last } };
      const found = await request("GET", this.session ? own : path, options).catch(() => null);
      this._from = found?.cursor;
    }
    const after = this.cursor ?? (this.session ? this._start() : this._from);
    return [path, { language: this.#languages, after }];
  }

  _opened() {
    // An empty room says nothing.
    if (this.#room && !this.error) this._enter("open");
  }

  _took({ type }) {
    if (type === "done" && !this.#room) this.close();
    else this._watch(SILENCE_MS);
  }

  _lost(refusal) {
    // The session was deleted and its id used again.
    const isStale = refusal?.code === "invalid_request" && this.cursor;
    if (isStale) this.cursor = null;
    super._lost(isStale ? null : refusal);
  }
}

/** Speaks one talk into a session or a room, and reads its captions unless `captions` is false. */
export class Speaker extends Client {
  #first;
  #always;
  #hasOpened = false;
  #isReady = false;
  #seq = 0;
  #pending = [];

  constructor({ source, targets, steadiness, captions = true, ...options }) {
    super(options);
    const { session, room } = options;
    const path = session ? ["session", session] : ["room", room];
    const query = { source, target: targets, steadiness, room: session && room };
    this.#first = [pathOf(...path, "hypotheses"), query];
    this.#always = { stream: randomId(), captions: captions ? null : "none" };
  }

  /** The messages that the server has not yet acknowledged. */
  get unsent() {
    return this.#pending.map(({ text }) => JSON.parse(text));
  }

  /** `{final, partial}`, and optionally `start`, `end` and `speaker`. Returns its `seq`. */
  send(hypothesis) {
    return this.#queue({ ...hypothesis, type: "hypothesis" });
  }

  /** `{source, targets, glossary, steadiness}`; what is not given stays. */
  configure(settings) {
    return this.#queue({ ...settings, type: "configure" });
  }

  /** Finish the talk. The last captions and `done` follow. */
  end() {
    return this.#queue({ type: "end" });
  }

  #queue(message) {
    if (this.state === "closed") throw this.error ?? new Error("this speaker is closed");
    const text = JSON.stringify({ ...message, seq: ++this.#seq });
    if (new Blob([text]).size > MAX_MESSAGE_BYTES) {
      throw new RangeError("a message is at most 1 MiB");
    }
    const wasOwed = this.#pending.length > 0;
    const isHypothesis = message.type === "hypothesis";
    // A draft is worth nothing once another follows it, so an outage stores only the finals.
    if (isHypothesis && this.#pending.at(-1)?.isDraft) this.#pending.pop();
    const isDraft = isHypothesis && !message.final?.length && message.speaker === undefined;
    this.#pending.push({ seq: this.#seq, text, isDraft });
    if (this.#isReady) {
      this._transmit(text);
      if (!wasOwed) this._watch(ANSWER_MS);
    }
    return this.#seq;
  }

  _route() {
    const resumed = [
      pathOf("session", this.session, "hypotheses"),
      { resume: true, after: this.cursor },
    ];
    const [path, query] = this.#hasOpened ? resumed : this.#first;
    return [path, { ...query, ...this.#always }];
  }

  _took(event) {
    const { type, seq } = event;
    if (type === "error") event.refused = this.unsent.find((message) => message.seq === seq);
    const isAnswered = (message) => (type === "error" ? message.seq === seq : message.seq <= seq);
    this.#pending = this.#pending.filter((message) => !isAnswered(message));
    if (type === "ready") {
      this.#hasOpened = this.#isReady = true;
      for (const { text } of this.#pending) this._transmit(text);
    }
    if (type === "done") this.close();
    else this._watch(this.#pending.length ? ANSWER_MS : null);
  }

  _dropped() {
    this.#isReady = false;
  }
}
