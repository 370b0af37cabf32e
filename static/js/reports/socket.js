// The editor's WebSocket. It reconnects by itself, and passes on only the answer to the latest question.

const FIRST_RETRY_MS = 300;
const LAST_RETRY_MS = 8000;

export class SuggestionSocket extends EventTarget {
  status = "connecting";
  #latest = { id: 0 };
  #retryMs = FIRST_RETRY_MS;

  constructor(path, study) {
    super();
    this.url = new URL(path, location.href.replace(/^http/, "ws"));
    this.study = study;
    this.#connect();
  }

  /** `answered` may be called again, when better sentences have been found for the same text. */
  ask(question, answered) {
    this.#latest = { id: this.#latest.id + 1, answered };
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify({ id: this.#latest.id, ...question }));
  }

  #connect() {
    this.socket = new WebSocket(this.url);
    this.socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.socket.onclose = ({ code }) => {
      this.#setStatus(code === 4507 ? "disk-full" : "offline");
      setTimeout(() => this.#connect(), this.#retryMs);
      this.#retryMs = Math.min(2 * this.#retryMs, LAST_RETRY_MS);
    };
  }

  #receive(message) {
    if (message.study !== this.study) return;
    if (message.status) this.#setStatus(message.status);
    else if (message.id === this.#latest.id) this.#latest.answered(message);
  }

  #setStatus(status) {
    this.status = status;
    if (status === "ready") this.#retryMs = FIRST_RETRY_MS;
    this.dispatchEvent(new Event("status"));
  }
}
