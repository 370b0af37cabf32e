// The places to jump to in a recording: the analysis's events, the annotations and the gaps, by kind.
import { part } from "./viewer.js";

const MAX_KINDS_OF_NOTE = 100;
const LABELS = {
  Seizure: "Seizure candidate",
  "Epileptiform Discharges": "Spike candidate",
  "Focal Slowing": "Focal slowing candidate",
  "Vertex Waves": "Vertex wave candidate",
  "High Voltage": "High-voltage burst",
  Drowsiness: "Possible drowsiness",
  Spindles: "Spindle",
};

export const labelOf = (anchor) => LABELS[anchor] ?? anchor[0] + anchor.slice(1).toLowerCase();

export class Places {
  all = [];
  #last = null;

  /** `goTo(place)` turns the page; `pageStart()` says where it is now. */
  constructor(recording, goTo, pageStart) {
    Object.assign(this, { recording, goTo, pageStart, select: part("kinds") });
    this.select.addEventListener("change", () => this.#visit(this.#chosen()[0]));
    part("earlier").addEventListener("click", () => this.step(-1));
    part("later").addEventListener("click", () => this.step(1));
    this.list([]);
  }

  list(events) {
    const { annotations, gaps } = this.recording;
    const notes = annotations.map(({ onset_seconds, duration_seconds, text }) => [onset_seconds, duration_seconds, `“${text}”`, "accent"]);
    this.all = [
      ...events.map(({ anchor, start_seconds, seconds }) => [start_seconds, seconds, labelOf(anchor), anchor === "Seizure" ? "bad" : "warn"]),
      ...gaps.map(([from, to]) => [from, to - from, "Gap", "accent"]),
      ...notes,
    ].map(([start, seconds, kind, ink]) => ({ start, seconds, kind, ink }));
    const kinds = [...Map.groupBy(this.all, ({ kind }) => kind)].slice(0, MAX_KINDS_OF_NOTE);
    this.select.replaceChildren(this.select.options[0], ...kinds.map(([kind, { length }]) => new Option(`${kind} (${length})`, kind)));
    this.all.sort((one, other) => one.start - other.start);
    part("places").hidden = !this.all.length;
  }

  /** To the first of an anchor's events, and when asked again, to the next. */
  show(anchor) {
    const isAgain = this.select.value === labelOf(anchor);
    this.select.value = labelOf(anchor);
    const chosen = this.#chosen();
    this.#visit(chosen[isAgain ? (chosen.indexOf(this.#last?.place) + 1) % chosen.length : 0]);
  }

  /** From the last place visited if its page is still on show, and otherwise from the page. */
  step(direction) {
    const [chosen, now] = [this.#chosen(), this.pageStart()];
    const at = this.#last?.pageStart === now ? chosen.indexOf(this.#last.place) : -1;
    if (at >= 0) this.#visit(chosen[at + direction]);
    else this.#visit(direction > 0 ? chosen.find(({ start }) => start >= now) : chosen.findLast(({ start }) => start < now));
  }

  #chosen = () => this.all.filter(({ kind }) => !this.select.value || kind === this.select.value);

  #visit(place) {
    if (!place) return;
    this.goTo(place);
    this.#last = { place, pageStart: this.pageStart() };
    part("place").value = `${this.#chosen().indexOf(place) + 1} of ${this.#chosen().length}`;
  }
}
