// Shows a template or a draft for review. The report changes only when the clinician accepts it.
import { element } from "../elements.js";
import { asJson, send } from "../page.js";
import { marked, piecesOfOutline } from "./blanks.js";

const NOTES = {
  template: "← → choose. It fills empty sections only.",
  report: "Read it against the study. Grey words are yours, and marked ones are blanks.",
  impression: "Made only from your findings.",
};

/** The drafted text as nodes, with what had been typed in grey, so that the new words are the ones read. */
function againstTyped(text, typed) {
  let cut = 0;
  const nodes = piecesOfOutline(typed).flatMap((piece) => {
    const at = text.indexOf(piece, cut);
    if (at < 0) return [];
    const added = text.slice(cut, at);
    cut = at + piece.length;
    return [...marked(added), element("span", { className: "muted" }, piece)];
  });
  return [...nodes, ...marked(text.slice(cut))];
}

export class ProposalDialog {
  #proposals = [];
  #shown = 0;
  #changes = [];
  #request = null;

  /** `accepted(changes)` gets [field, text] for each section that changes. */
  constructor(dialog, { fields, read, accepted, discarded }) {
    Object.assign(this, { dialog, fields, read, rest: dialog.querySelector("[data-rest] input") });
    this.rest.addEventListener("change", () => this.#load());
    dialog.addEventListener("keydown", (event) => this.#onKey(event));
    dialog.addEventListener("submit", (event) => {
      event.preventDefault();
      if (event.submitter.value && !this.#changes.length) return;
      dialog.close();
      event.submitter.value ? accepted(this.#changes) : discarded();
    });
    dialog.addEventListener("cancel", (event) => {
      event.preventDefault();
      dialog.close();
      discarded();
    });
  }

  open(kind, title) {
    this.kind = kind;
    this.rest.checked = false;
    this.#part("rest").hidden = kind !== "report";
    this.#part("tip").hidden = kind !== "report" || Boolean(this.read().findings.trim());
    this.#part("note").textContent = NOTES[kind];
    this.dialog.querySelector("h2").textContent = title;
    this.dialog.showModal();
    this.#load();
  }

  #part(name) {
    return this.dialog.querySelector(`[data-${name}]`);
  }

  async #load() {
    this.#say(element("span", { className: "spinner" }), "Writing…");
    const request = (this.#request = this.#fetch().catch(() => ({ detail: "The server cannot be reached." })));
    const answer = await request;
    if (request !== this.#request) return;
    if (!answer.sections && !Array.isArray(answer)) return this.#say(answer.detail ?? "It could not be drafted.");
    this.#proposals = [answer].flat();
    this.#show(0);
  }

  async #fetch() {
    if (this.kind === "template") return (await fetch(this.dialog.dataset.templatesUrl)).json();
    const body = asJson({ ...this.read(), ask: this.kind, rest_is_normal: this.rest.checked });
    return (await send(this.dialog.dataset.proposeUrl, { body })).json();
  }

  #say(...message) {
    [this.#proposals, this.#changes] = [[], []];
    this.#part("names").hidden = true;
    this.#part("preview").replaceChildren(element("p", { className: "row muted" }, ...message));
    this.dialog.querySelector(".primary").ariaDisabled = true;
  }

  /** A draft's findings and impression already hold what was typed. Any other text would overwrite it. */
  #show(position) {
    const { sections } = this.#proposals[(this.#shown = position)];
    const isFree = ({ suggests, textarea }) => !textarea.value.trim() || (suggests && this.kind !== "template");
    const changing = this.fields.filter((field) => sections[field.section] && sections[field.section] !== field.textarea.value && isFree(field));
    if (!changing.length) return this.#say("There is nothing to add to what you have written.");
    this.#changes = changing.map((field) => [field, sections[field.section]]);
    const previews = this.#changes.map(([{ label, textarea }, text]) => {
      const body = element("p", { className: "report-text" }, ...againstTyped(text, textarea.value));
      return element("div", {}, element("h3", {}, label), body);
    });
    const names = this.#proposals.map(({ name }, each) =>
      element("button", { type: "button", tabIndex: -1, ariaPressed: each === position, onmousedown: () => (this.#show(each), false) }, name),
    );
    this.#part("preview").replaceChildren(...previews);
    this.#part("names").replaceChildren(...names);
    this.#part("names").hidden = names.length < 2;
    this.dialog.querySelector(".primary").ariaDisabled = false;
  }

  #onKey(event) {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    const { length } = this.#proposals;
    if (step && length > 1) this.#show((this.#shown + step + length) % length);
    else if (event.key === "n" && this.kind === "report") this.rest.click();
    else if (event.key === "Enter" && event.target === this.rest) this.dialog.querySelector(".primary").click();
    else return;
    event.preventDefault();
  }
}
