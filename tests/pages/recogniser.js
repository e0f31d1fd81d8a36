// Stands in for the browser's recogniser, which would need a voice and its vendor's service.

window.SpeechRecognition = class {
  start() {
    if (window.recogniser) throw new DOMException("already started", "InvalidStateError");
    window.recogniser = this;
  }

  stop() {
    setTimeout(() => {
      if (this.lastWords) this.hear(this.lastWords);
      this.end();
    });
  }

  /** `results` is the recognition session's whole list, as `[transcript, isFinal]`. */
  hear(results) {
    this.onresult({
      results: results.map(([transcript, isFinal]) => Object.assign([{ transcript }], { isFinal })),
    });
  }

  end(error) {
    window.recogniser = null;
    if (error) this.onerror({ error });
    this.onend();
  }
};
