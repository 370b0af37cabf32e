// The anchors that the clinician has chosen: taken from the model's proposals, or typed with type-ahead.
import { element } from "../elements.js";
import { send } from "../page.js";

export class AnchorPicker {
  chosen = [];
  #choices = [];
  #active = 0;
  #coming = Promise.resolve([]);

  constructor(root, changed) {
    Object.assign(this, { root, changed, input: root.querySelector("input"), list: root.querySelector("[role=listbox]") });
    this.input.addEventListener("input", () => this.#suggest());
    this.input.addEventListener("keydown", (event) => this.#onKey(event));
    this.input.addEventListener("blur", () => this.#showChoices([]));
    this.list.addEventListener("mousedown", (event) => {
      event.preventDefault();
      this.#take([...this.list.children].indexOf(event.target.closest("li")));
    });
    root.addEventListener("click", (event) => {
      const button = event.target.closest("[data-anchor]");
      if (button === document.activeElement && button.matches(".chosen")) this.input.focus(); // It is about to go.
      if (button) this.#toggle(button.dataset.anchor);
    });
    root.addEventListener("htmx:afterSettle", () => this.show(this.chosen));
  }

  show(anchors) {
    this.chosen = anchors;
    const chips = anchors.map((anchor) => {
      const chip = element("button", { type: "button", className: "chip chosen", textContent: anchor, ariaLabel: `Remove ${anchor}` });
      chip.dataset.anchor = anchor;
      return chip;
    });
    this.root.querySelector("[data-chosen]").replaceChildren(...chips);
    for (const proposal of this.root.querySelectorAll("[data-anchor][aria-pressed]")) {
      proposal.ariaPressed = anchors.includes(proposal.dataset.anchor);
    }
  }

  #toggle(anchor) {
    const others = this.chosen.filter((chosen) => chosen !== anchor);
    if (others.length === Number(this.root.dataset.maxAnchors)) return;
    this.show(others.length < this.chosen.length ? others : [...others, anchor]);
    this.changed();
  }

  /** The box empties at once, so that a quick typist can go on to the next word before the choices have come. */
  async #take(position) {
    const coming = this.#coming;
    this.input.value = "";
    this.#suggest();
    const anchor = (await coming)[position]?.anchor;
    if (anchor && !this.chosen.includes(anchor)) this.#toggle(anchor);
  }

  async #suggest() {
    const coming = (this.#coming = this.#choicesFor(this.input.value.trim()));
    this.#active = 0;
    const choices = await coming;
    if (coming === this.#coming && document.activeElement === this.input) this.#showChoices(choices);
  }

  async #choicesFor(typed) {
    if (!typed) return [];
    const known = await this.#known(typed);
    if (known.some(({ anchor }) => anchor.toLowerCase() === typed.toLowerCase())) return known;
    const own = { anchor: typed, note: "as a word of your own" };
    // A word from the middle of a synonym ("lung", in "collapsed lung") should not become that finding on Enter.
    const isMeant = known.length && (known[0].note || typed).toLowerCase().startsWith(typed.toLowerCase());
    return isMeant ? [...known, own] : [own, ...known];
  }

  /** A POST, since what is typed stays out of URLs. Without the server, any word can still be added. */
  async #known(typed) {
    const body = new URLSearchParams({ typed });
    try {
      const response = await send(this.root.dataset.lookUpUrl, { body });
      return (await response.json()).map(({ anchor, synonym }) => ({ anchor, note: synonym }));
    } catch {
      return [];
    }
  }

  #onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const { length } = this.#choices;
    if (event.isComposing || event.ctrlKey || event.metaKey) return;
    if (step && length) this.#showChoices(this.#choices, (this.#active + step + length) % length);
    else if (event.key === "Enter") this.#take(this.#active);
    else if (event.key === "Escape" && length) this.#showChoices([]);
    else if (event.key === "Backspace" && !event.repeat && !this.input.value && this.chosen.length) this.#toggle(this.chosen.at(-1));
    else return;
    event.preventDefault();
  }

  #showChoices(choices, active = 0) {
    [this.#choices, this.#active] = [choices, active];
    const options = choices.map(({ anchor, note }, position) => {
      const option = element("li", { id: `anchor-choice-${position}`, role: "option", ariaSelected: position === active });
      option.append(element("span", {}, anchor), element("small", {}, note ?? ""));
      return option;
    });
    this.list.replaceChildren(...options);
    this.list.hidden = !options.length;
    this.input.ariaExpanded = options.length > 0;
    this.input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
  }
}
