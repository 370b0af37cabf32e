// A textarea with a suggestion drawn after its caret. The suggestion never enters the value until it is accepted.

const FIRST_WORD = /^\s*\S+/;
const SOURCES = {
  own: "From your reports",
  colleague: "From the clinic's reports",
  starter: "A starter sentence",
  edited: "Written by the model",
};

export class GhostField {
  #offer = null; // { value, caret, text, source }: a suggestion, and the one state of the field that it is for.
  #dismissedAt = null;
  #composing = false;

  /** `ask()` is called whenever the field is in a new state that could take a suggestion. */
  constructor(root, ask) {
    this.root = root;
    this.textarea = root.querySelector("textarea");
    this.section = this.textarea.name;
    this.ask = ask;
    const on = (type, listener) => this.textarea.addEventListener(type, listener);
    for (const type of ["input", "focus", "blur"]) on(type, () => this.refresh());
    on("compositionstart", () => this.#setComposing(true));
    on("compositionend", () => this.#setComposing(false));
    on("keydown", (event) => this.#onKey(event));
    document.addEventListener("selectionchange", () => this.#stateKey() !== this.drawnAt && this.refresh());
    this.#draw();
  }

  /** The text and caret, or null where nothing may be suggested: only the end of a line has room for it. */
  get state() {
    const { value, selectionStart: caret, selectionEnd, readOnly } = this.textarea;
    const isOpen = document.activeElement === this.textarea && !readOnly && !this.#composing;
    const endsLine = caret === selectionEnd && (caret === value.length || value[caret] === "\n");
    return isOpen && endsLine && this.#stateKey() !== this.#dismissedAt ? { value, caret } : null;
  }

  get ghost() {
    return this.#isCurrent(this.#offer) ? this.#offer.text : "";
  }

  offer(asked, { suggestion, source }) {
    if (!this.#isCurrent(asked)) return;
    this.#offer = { ...asked, text: suggestion, source };
    this.#draw();
  }

  withdraw() {
    this.#offer = null;
    this.#draw();
  }

  refresh() {
    this.#offer = this.#followTyping();
    this.#draw();
    if (this.state) this.ask(this);
  }

  #isCurrent(offer) {
    const { state } = this;
    return Boolean(offer && state) && offer.value === state.value && offer.caret === state.caret;
  }

  /** Typing the suggestion's own letters shortens it at once, without waiting for the server. */
  #followTyping() {
    const [offer, state] = [this.#offer, this.state];
    if (!offer || !state || state.caret < offer.caret) return null;
    const typed = offer.text.slice(0, state.caret - offer.caret);
    const expected = offer.value.slice(0, offer.caret) + typed + offer.value.slice(offer.caret);
    return expected === state.value ? { ...offer, ...state, text: offer.text.slice(typed.length) } : null;
  }

  #onKey(event) {
    const { ghost } = this;
    if (!ghost || event.isComposing || event.shiftKey || event.metaKey) return;
    if (event.key === "Tab" && !event.ctrlKey && !event.altKey) this.#insert(ghost);
    else if (event.key === "ArrowRight" && (event.ctrlKey || event.altKey)) this.#insert(ghost.match(FIRST_WORD)?.[0] ?? ghost);
    else if (event.key === "Escape") this.#dismiss();
    else return;
    event.preventDefault();
  }

  #dismiss() {
    this.#dismissedAt = this.#stateKey();
    this.withdraw();
  }

  /** Only execCommand joins the browser's own undo history. */
  #insert(text) {
    this.#endUndoStep();
    document.execCommand("insertText", false, text);
    this.#endUndoStep();
  }

  /** Browsers undo a run of typing as one step, and end the run when the selection moves. */
  #endUndoStep() {
    const caret = this.textarea.selectionStart;
    this.textarea.setSelectionRange(0, caret);
    this.textarea.setSelectionRange(caret, caret);
  }

  #setComposing(composing) {
    this.#composing = composing;
    this.refresh();
  }

  #stateKey() {
    const { value, selectionStart, selectionEnd } = this.textarea;
    return `${selectionStart} ${selectionEnd} ${value}`;
  }

  #draw() {
    const { value, selectionStart: caret } = this.textarea;
    const { ghost } = this;
    this.drawnAt = this.#stateKey();
    if (this.drawnAt !== this.#dismissedAt) this.#dismissedAt = null;
    const cut = ghost ? caret : value.length;
    this.root.querySelector(".before").textContent = value.slice(0, cut);
    this.root.querySelector(".ghost").textContent = ghost;
    this.root.querySelector(".after").textContent = value.slice(cut);
    this.root.classList.toggle("has-ghost", Boolean(ghost));
    this.root.querySelector("[data-source]").textContent = (ghost && SOURCES[this.#offer.source]) || "";
    const spoken = this.root.querySelector("[data-spoken]");
    if (spoken.textContent !== ghost) spoken.textContent = ghost;
  }
}
