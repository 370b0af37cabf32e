// A textarea with a suggestion drawn after its caret. Nothing offered enters the value until it is accepted.
import { element } from "../elements.js";
import { asInFindings, blanksIn, marked, optionsOf } from "./blanks.js";

const FIRST_WORD = /^\s*\S+/;
const MODIFIERS = ["Shift", "Control", "Alt", "Meta"];
const SOURCES = { own: "Your report", colleague: "A colleague's", starter: "Template", edited: "Edited" };
const HOW_TO_LEAVE = "Nothing to accept. Esc, then Tab, moves on.";

let isTabbing = false;
document.addEventListener("keydown", (event) => (isTabbing = event.key === "Tab" && !event.defaultPrevented));
for (const type of ["keyup", "pointerdown"]) document.addEventListener(type, () => (isTabbing = false));

/** A choice is { text, note }, to go in at the caret. With `from`, it replaces what lies between there and the caret, or `to`. */
export class GhostField {
  #offer = null; // { value, caret, choices }: suggestions, and the one state of the field that they are for.
  #picked = 0;
  #dismissedAt = null;
  #composing = false;
  #mayLeave = false;

  /** `ask(field)` is called whenever the field is in a new state that could take a suggestion. */
  constructor(root, { ask, macros, read }) {
    Object.assign(this, { root, ask, macros, read, textarea: root.querySelector("textarea"), list: root.querySelector(".choices") });
    this.section = this.textarea.name;
    this.label = root.querySelector("label").textContent;
    this.suggests = "suggests" in root.dataset;
    const on = (type, listener) => this.textarea.addEventListener(type, listener);
    on("focus", () => this.#arrive());
    on("input", () => (this.#mayLeave = false));
    for (const type of ["input", "focus", "blur"]) on(type, () => this.refresh());
    on("compositionstart", () => this.#setComposing(true));
    on("compositionend", () => this.#setComposing(false));
    on("keydown", (event) => this.#onKey(event));
    document.addEventListener("selectionchange", () => this.isOutOfDate && this.refresh());
    this.list.addEventListener("mousedown", (event) => {
      event.preventDefault();
      const choice = this.#choices[[...this.list.children].indexOf(event.target.closest("li"))];
      if (choice) this.#accept(choice);
    });
    this.#draw();
  }

  /** The text and caret, or null where nothing may be suggested: only the end of a line has room for it. */
  get state() {
    const { value, selectionStart: caret, selectionEnd } = this.textarea;
    const endsLine = caret === selectionEnd && (caret === value.length || value[caret] === "\n");
    return this.suggests && this.#isOpen && endsLine ? { value, caret } : null;
  }

  get isOutOfDate() {
    return this.#stateKey() !== this.drawnAt;
  }

  /** A better answer may follow the first, but never moves an alternative that has been picked. */
  offer(asked, { alternatives }) {
    if (!this.#isCurrent(asked) || this.#picked) return;
    this.#offer = { ...asked, choices: alternatives.map(({ text, source }) => ({ text, note: SOURCES[source] })) };
    this.#draw();
  }

  withdraw() {
    this.#offer = null;
    this.#picked = 0;
    this.#draw();
  }

  refresh() {
    this.#offer = this.#followTyping();
    this.#picked = 0;
    this.#draw();
    if (this.state) this.ask(this);
  }

  select(start, end = start) {
    this.textarea.focus();
    this.textarea.setSelectionRange(start, end);
    const blank = blanksIn(this.textarea.value).findIndex((each) => each.start === start && each.end === end);
    this.root.querySelectorAll("mark")[blank]?.scrollIntoView({ block: "nearest" });
  }

  /** One step of the browser's own undo history, which only execCommand joins. */
  replace(start, end, text) {
    this.select(0, end); // Browsers undo a run of typing as one step, and end the run when the selection moves.
    this.select(start, end);
    document.execCommand("insertText", false, text);
    const caret = this.textarea.selectionEnd;
    this.select(0, caret);
    this.select(caret);
  }

  get #isOpen() {
    return document.activeElement === this.textarea && !this.#composing && this.#stateKey() !== this.#dismissedAt;
  }

  get #choices() {
    if (!this.#isOpen) return [];
    const { value, selectionStart: from, selectionEnd } = this.textarea;
    if (from < selectionEnd) {
      const isBlank = blanksIn(value).some(({ start, end }) => start === from && end === selectionEnd);
      const filled = isBlank && this.section === "impression" ? asInFindings(this.read().findings, value, from) : [];
      const options = optionsOf(value.slice(from, selectionEnd), value.slice(0, from));
      return [...filled.map((choice) => ({ ...choice, note: "As in the findings" })), ...options.map((text) => ({ text, note: "", from }))];
    }
    const macros = this.macros.choicesFor(value.slice(0, from));
    return macros.length || !this.#isCurrent(this.#offer) ? macros : this.#offer.choices;
  }

  #isCurrent(offer) {
    const { state } = this;
    return Boolean(offer && state) && offer.value === state.value && offer.caret === state.caret;
  }

  /** Typing a suggestion's own letters shortens it at once, without waiting for the server. */
  #followTyping() {
    const [offer, state] = [this.#offer, this.state];
    if (!offer || !state || state.caret < offer.caret) return null;
    const typed = state.value.slice(offer.caret, state.caret);
    if (state.value !== offer.value.slice(0, offer.caret) + typed + offer.value.slice(offer.caret)) return null;
    const going = offer.choices.filter(({ text }) => text.startsWith(typed) && text !== typed);
    return { ...state, choices: going.map((choice) => ({ ...choice, text: choice.text.slice(typed.length) })) };
  }

  /** Someone who is tabbing through the page must not take a suggestion on the way. */
  #arrive() {
    this.#mayLeave = isTabbing;
    this.#dismissedAt = isTabbing ? this.#stateKey() : null;
  }

  #onKey(event) {
    const { key, altKey, ctrlKey } = event;
    if (event.isComposing || MODIFIERS.includes(key)) return;
    const mayLeave = this.#mayLeave;
    this.#mayLeave = key === "Escape";
    if (event.shiftKey || event.metaKey) return;
    const choices = this.#choices;
    const choice = choices[this.#picked];
    const replaces = choice && "from" in choice;
    const step = (altKey || replaces) && !ctrlKey && { ArrowDown: 1, ArrowUp: -1 }[key];
    const isTab = key === "Tab" && !ctrlKey && !altKey && !mayLeave;
    // A Tab that comes just as its suggestion goes must not send the next words into another section.
    if (isTab && !choice && this.suggests) this.#note(HOW_TO_LEAVE, HOW_TO_LEAVE);
    else if (!choice) return;
    else if (isTab) this.#accept(choice);
    else if (step) this.#pick((this.#picked + step + choices.length) % choices.length);
    else if (key === "ArrowRight" && (ctrlKey || altKey) && !replaces) this.#accept({ text: choice.text.match(FIRST_WORD)?.[0] ?? choice.text });
    else if (key === "Escape") this.#dismiss();
    else return;
    event.preventDefault();
  }

  #pick(position) {
    this.#picked = position;
    this.#draw();
  }

  #accept({ text, from = this.textarea.selectionEnd, to = this.textarea.selectionEnd }) {
    this.replace(from, to, text);
    const [blank] = blanksIn(text);
    if (blank) this.select(from + blank.start, from + blank.end);
  }

  #dismiss() {
    this.#dismissedAt = this.#stateKey();
    this.withdraw();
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
    this.drawnAt = this.#stateKey();
    if (this.drawnAt !== this.#dismissedAt) this.#dismissedAt = null;
    const { value, selectionEnd } = this.textarea;
    const choices = this.#choices;
    const choice = choices[this.#picked];
    const ghost = choice && !("from" in choice) ? choice.text : "";
    const cut = choice ? selectionEnd : value.length;
    const part = (selector) => this.root.querySelector(selector);
    part(".before").replaceChildren(...marked(value.slice(0, cut)));
    part(".ghost").textContent = ghost;
    part(".after").replaceChildren(...marked(value.slice(cut)));
    this.root.classList.toggle("has-ghost", Boolean(ghost));
    this.#note(ghost ? choice.note : "", choice?.text ?? "");
    this.#drawList(ghost && choices.length === 1 ? [] : choices, ghost ? value.slice(0, cut).match(/(\S{0,39}[^\s.…])?$/)[0] : "");
  }

  #note(shown, spoken) {
    this.root.querySelector("[data-source]").textContent = shown;
    const live = this.root.querySelector("[data-spoken]");
    if (live.textContent !== spoken) live.textContent = spoken;
  }

  /** Each alternative is shown from the start of the word that it finishes. */
  #drawList(choices, begun) {
    const options = choices.map(({ text, note }, position) =>
      element("li", { role: "option", ariaSelected: position === this.#picked }, element("span", {}, begun + text), element("small", {}, note)),
    );
    this.list.replaceChildren(...options);
    this.list.hidden = !options.length;
    if (!options.length) return;
    this.list.dataset.hint = `${"from" in choices[0] ? "↓" : "Alt+↓"} chooses · Tab accepts`;
    const end = [...this.root.querySelector(".ghost").getClientRects()].at(-1) ?? this.textarea.getBoundingClientRect();
    this.list.style.top = `${end.bottom - this.textarea.getBoundingClientRect().top + 6}px`;
    // Not on arriving at an empty section, which would scroll the analysis away unread.
    if (this.textarea.value) this.list.scrollIntoView({ block: "nearest" });
  }
}
