// Keeps a draft saved. Until the server has it, a copy stays in this tab's storage, so a reload loses nothing.
import { asJson, send } from "../page.js";
import { confirmEdition, edition, patient } from "./edition.js";

const PAUSE_MS = 600;
const RETRY_MS = 2000;
const MAX_KEEPALIVE_BYTES = 60_000;

/** `state` is one of saved, unsaved, offline, disk-full, signed-out, refused, conflict and outdated. */
export class Autosave extends EventTarget {
  state = "saved";
  #timer = null;
  #saving = null;
  #unanswered = []; // What we sent without hearing back. If the server holds one of these, it is no conflict.

  constructor({ draftUrl, reportUrl, storageKey, report, read, write }) {
    super();
    Object.assign(this, { draftUrl, reportUrl, key: storageKey, read, write });
    this.#adopt(report);
    addEventListener("online", () => this.save());
    document.addEventListener("visibilitychange", () => document.hidden && this.save());
    addEventListener("beforeunload", (event) => this.#isSafeToLeave() || event.preventDefault());
    document.addEventListener("study:outdated", () => this.#setState("outdated"));
    document.addEventListener("study:current", ({ detail }) => (detail.is_signed || detail.revision > this.revision) && this.catchUp());
  }

  get isClean() {
    return this.state === "saved" && !this.#saving && this.#contentOf(this.read()) === this.stored;
  }

  /** A tab with nothing of its own to lose takes up what another has saved. */
  async catchUp() {
    const response = await fetch(this.reportUrl).catch(() => null);
    const study = response?.ok && (await response.json());
    if (!study || !confirmEdition(study.edition) || !this.isClean || study.report.revision < this.revision) return;
    if (study.report.signed_at) return location.reload();
    this.#adopt(study.report);
    this.write(study.report);
    this.#setState("saved");
  }

  /** Bring back what this tab had not saved when it was last left. */
  restore(vet) {
    const kept = JSON.parse(sessionStorage.getItem(this.key));
    if (!kept || this.#contentOf(kept) === this.stored) return sessionStorage.removeItem(this.key);
    [this.revision, this.stored, this.#unanswered] = [kept.revision, null, kept.unanswered];
    this.write(vet(kept));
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
    const isQueued = this.#saving && !this.#unanswered.includes(this.#contentOf(this.read()));
    return this.state === "saved" || this.state === "outdated" || (this.state === "unsaved" && !isQueued);
  }

  async #saveUntilSettled() {
    while (this.state !== "conflict" && this.state !== "outdated") {
      const content = this.#contentOf(this.read());
      if (content === this.stored && !this.#unanswered.length) {
        sessionStorage.removeItem(this.key);
        return this.#setState("saved");
      }
      const trouble = await this.#send(content).catch(() => "offline");
      if (["offline", "disk-full", "signed-out"].includes(trouble)) this.#saveIn(RETRY_MS);
      if (trouble) return this.#setState(trouble);
    }
  }

  async #send(content) {
    if (!this.#unanswered.includes(content)) this.#unanswered.push(content);
    this.#keepCopy();
    const body = asJson({ ...JSON.parse(content), revision: this.revision, edition });
    const response = await send(this.draftUrl, {
      method: "PUT",
      body,
      keepalive: body.size < MAX_KEEPALIVE_BYTES,
      signal: AbortSignal.timeout(40_000),
    });
    if (response.status === 401 || response.status === 403) return "signed-out";
    if (response.status === 507) return "disk-full";
    if (response.status >= 500 || response.status === 429) return "offline";
    if (!response.ok && response.status !== 409) return "refused";
    const answer = await response.json();
    // Remember what was sent: an anchor that the server has trimmed would otherwise be sent for ever.
    if (response.ok) return this.#adopt({ ...answer, ...JSON.parse(content) });
    if (!confirmEdition(answer.edition)) return "outdated";
    this.theirs = answer.report;
    const isOurOwn = !this.theirs.signed_at && this.#unanswered.includes(this.#contentOf(this.theirs));
    return isOurOwn ? this.#adopt(this.theirs) : "conflict";
  }

  #contentOf(report) {
    return JSON.stringify(report, Object.keys(this.read()));
  }

  #adopt(report) {
    [this.revision, this.stored, this.#unanswered] = [report.revision, this.#contentOf(report), []];
  }

  #keepCopy() {
    const copy = { ...this.read(), patient, revision: this.revision, unanswered: this.#unanswered };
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
