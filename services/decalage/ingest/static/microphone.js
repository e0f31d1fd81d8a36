// Turns the browser's recogniser (the Web Speech API) into hypotheses.

import { Emitter } from "./decalage.js";

const Recognition = globalThis.SpeechRecognition ?? globalThis.webkitSpeechRecognition;
// Chrome there flags interims as final, repeats finals, and restates earlier text in each.
// So it hears one utterance at a time, and its latest result is final only when that ends.
const IS_ANDROID = /Android/.test(navigator.userAgent);
const RETRY_MS = 1000;
const FAULTS = {
  "not-allowed": "The browser may not use the microphone. Allow it in the address bar.",
  "service-not-allowed": "This browser's recogniser is switched off.",
  "audio-capture": "No microphone was found.",
  "language-not-supported": "This browser's recogniser does not know that language.",
};

/** Why there can be no microphone here, if there can't. */
export const unavailable =
  (!isSecureContext && "Browsers allow a microphone only over HTTPS or on localhost.") ||
  (!Recognition && "This browser has no recogniser.");

/** Listens until stopped. Emits `hypothesis`, `problem`, and at last `stopped`. */
export class Microphone extends Emitter {
  #recognition = new Recognition();
  #isWanted = true;
  #retry = 0;
  /** How many of this recognition session's results have been sent as final. */
  #settled = 0;
  #partial = "";
  #error = null;

  constructor(language) {
    super();
    Object.assign(this.#recognition, {
      lang: language,
      continuous: !IS_ANDROID,
      interimResults: true,
      onresult: ({ results }) => this.#hear([...results]),
      onerror: ({ error }) => this.#fail(error),
      onend: () => this.#ended(),
    }).start();
  }

  /** The last results still come, before `stopped`. */
  stop() {
    this.#isWanted = false;
    if (!this.#retry) return this.#recognition.stop();
    clearTimeout(this.#retry);
    this.#ended();
  }

  #hear(results) {
    const textOf = (some) => some.map((result) => result[0].transcript).join("");
    if (IS_ANDROID) return this.#send("", textOf(results.slice(-1)).trim() || this.#partial);
    const from = this.#settled;
    while (results[this.#settled]?.isFinal) this.#settled++;
    this.#send(textOf(results.slice(from, this.#settled)), textOf(results.slice(this.#settled)));
  }

  #send(final, partial) {
    if (final || partial !== this.#partial) this.emit("hypothesis", { final, partial });
    this.#partial = partial;
  }

  #fail(error) {
    this.#error = error;
    if (error in FAULTS) this.#isWanted = false;
    if (error === "no-speech" || error === "aborted") return;
    const fault =
      FAULTS[error] ?? `The browser's recogniser failed (${error}), and is tried again.`;
    this.emit("problem", new Error(fault));
  }

  /** A recognition session ends by itself after a while, and the next starts a new list. */
  #ended() {
    this.#send(this.#partial, "");
    const hasFailed = this.#error && this.#error !== "no-speech";
    [this.#settled, this.#retry, this.#error] = [0, 0, null];
    if (!this.#isWanted) return this.emit("stopped");
    if (!hasFailed) return this.#recognition.start();
    this.#retry = setTimeout(() => {
      this.#retry = 0;
      this.#recognition.start();
    }, RETRY_MS);
  }
}
