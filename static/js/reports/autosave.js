// Keeps a draft saved. Until the server has it, a copy stays in this tab's storage, so a reload loses nothing.
import { csrfToken } from "../page.js";

const PAUSE_MS = 600;
const RETRY_MS = 2000;
const MAX_KEEPALIVE_BYTES = 60_000;

const contentOf = ({ findings, impression, anchors }) => JSON.stringify({ findings, impression, anchors });

/** `state` is one of saved, unsaved, offline, signed-out, refused and conflict. */
export class Autosave extends EventTarget {
  state = "saved";
  #timer = null;
  #saving = null;
  #unanswered = []; // What we sent without hearing back. If the server holds one of these, it is no conflict.

  constructor({ url, key, report, read, write }) {
    super();
    Object.assign(this, { url, key, read, write });
    this.#adopt(report);
    addEventListener("online", () => this.save());
    document.addEventListener("visibilitychange", () => document.hidden && this.save());
    addEventListener("beforeunload", (event) => this.#isSafeToLeave() || event.preventDefault());
  }

  /** Bring back what this tab had not saved when it was last left. */
  restore() {
    const kept = JSON.parse(sessionStorage.getItem(this.key));
    if (!kept || contentOf(kept) === this.stored) return sessionStorage.removeItem(this.key);
    [this.revision, this.stored, this.#unanswered] = [kept.revision, null, kept.unanswered];
    this.write(kept);
    this.changed();
  }

  changed() {
    this.#keepCopy();
    if (this.state === "saved") this.#setState("unsaved");
    this.#saveIn(PAUSE_MS);
  }

  /** Resolves to whether the server now has exactly what is on the screen. */
  async save() {
    this.#saving ??= this.#saveUntilSettled().finally(() => (this.#saving = null));
    await this.#saving;
    return this.state === "saved";
  }

  keepMine() {
    this.#adopt(this.theirs);
    this.#setState("unsaved");
    this.save();
  }

  takeTheirs() {
    this.write(this.theirs);
    this.keepMine();
  }

  /** A request that starts as the page closes still arrives, but one that waits its turn is never sent. */
  #isSafeToLeave() {
    const isQueued = this.#saving && !this.#unanswered.includes(contentOf(this.read()));
    return this.state === "saved" || (this.state === "unsaved" && !isQueued);
  }

  async #saveUntilSettled() {
    while (this.state !== "conflict") {
      const content = contentOf(this.read());
      if (content === this.stored && !this.#unanswered.length) {
        sessionStorage.removeItem(this.key);
        return this.#setState("saved");
      }
      const trouble = await this.#send(content).catch(() => "offline");
      if (trouble === "offline" || trouble === "signed-out") this.#saveIn(RETRY_MS);
      if (trouble) return this.#setState(trouble);
    }
  }

  async #send(content) {
    if (!this.#unanswered.includes(content)) this.#unanswered.push(content);
    this.#keepCopy();
    const body = new Blob([JSON.stringify({ ...JSON.parse(content), revision: this.revision })]);
    const response = await fetch(this.url, {
      method: "PUT",
      headers: { "Content-Type": "application/json", "X-CSRFToken": csrfToken },
      body,
      keepalive: body.size < MAX_KEEPALIVE_BYTES,
      signal: AbortSignal.timeout(40_000),
    });
    if (response.status === 401 || response.status === 403) return "signed-out";
    if (response.status >= 500) return "offline";
    if (!response.ok && response.status !== 409) return "refused";
    const answer = await response.json();
    // Remember what was sent: an anchor that the server has trimmed would otherwise be sent for ever.
    if (response.ok) return this.#adopt({ ...answer, ...JSON.parse(content) });
    this.theirs = answer.report;
    const isOurOwn = !this.theirs.signed_at && this.#unanswered.includes(contentOf(this.theirs));
    return isOurOwn ? this.#adopt(this.theirs) : "conflict";
  }

  #adopt(report) {
    [this.revision, this.stored, this.#unanswered] = [report.revision, contentOf(report), []];
  }

  #keepCopy() {
    const copy = { ...this.read(), revision: this.revision, unanswered: this.#unanswered };
    sessionStorage.setItem(this.key, JSON.stringify(copy));
  }

  /** A timer that is running is left alone, so steady typing is saved too. */
  #saveIn(milliseconds) {
    this.#timer ??= setTimeout(() => {
      this.#timer = null;
      this.save();
    }, milliseconds);
  }

  #setState(state) {
    this.state = state;
    this.dispatchEvent(new Event("state"));
  }
}
