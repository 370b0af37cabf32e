// The keys in data-key="n" or data-key="g t" click a link or a button, and go to a field or to the first control of a group.
// j and k walk the rows within data-rows, as the arrows do from one of its rows or from a search.
// The focus stays in place when htmx replaces the element that had it.
import { element } from "./elements.js";
import { isFree, isTyping } from "./page.js";

const ARROWS = { ArrowDown: 1, ArrowUp: -1 };
const ROW = "[data-rows] :is(tbody tr, [data-row])";
const ROW_CONTROL = ":is(a, button, summary, [type=checkbox]:enabled)";
const help = document.getElementById("keyboard-help");
let prefix = "";
let idsAroundFocus = [];

/** Presses the element that has these keys, and says whether there is one. */
export function press(keys) {
  const target = document.querySelector(`[data-key="${CSS.escape(keys)}"]:not([inert] *)`);
  if (target?.matches("a, button, summary")) target.click();
  else (target?.querySelector("a, input:not([type=hidden])") ?? target)?.focus();
  return Boolean(target);
}

function moveThroughRows(step) {
  const links = [...document.querySelectorAll(ROW)].flatMap((row) => row.querySelector(ROW_CONTROL) ?? []);
  const current = links.findIndex((link) => link.closest(ROW).contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, current + step))]?.focus();
}

/** So that the page's keys work again. A search is emptied first, and in a report a stray Esc must not turn words into commands. */
function leaveField(field) {
  if (!field.closest(".report") && !(field.type === "search" && field.value)) field.blur();
}

function showHelp() {
  const labels = new Map(document.querySelector("[data-rows]") ? [["j k", "Next and previous row"]] : []);
  for (const part of ["main", ".bar"]) {
    for (const { dataset, ariaLabel, firstChild } of document.querySelectorAll(`${part} :is([data-key], [data-key-help])`)) {
      const keys = dataset.key ?? dataset.keyHelp;
      if (!labels.has(keys)) labels.set(keys, dataset.keyLabel ?? ariaLabel ?? firstChild.textContent);
    }
  }
  const lines = [...labels].map(([keys, label]) => {
    const caps = keys.split(" ").flatMap((key) => [element("kbd", {}, key), " "]);
    return element("div", {}, element("dt", {}, ...caps), element("dd", {}, label));
  });
  help.querySelector("dl").replaceChildren(...lines);
  help.showModal();
}

/** The "toggle" event comes a moment later, by when a quick typist's first letters would be lost. */
function openFoldedForm(event) {
  const details = event.target.closest("details:not([open]):has(> form) > summary")?.parentElement;
  if (!details) return;
  event.preventDefault();
  details.open = true;
  details.querySelector("textarea, [type=text]").focus();
}

function noteFocus({ detail: { target } }) {
  if (!target.contains(document.activeElement)) return;
  idsAroundFocus = [];
  for (let around = document.activeElement; (around = around.parentElement?.closest("[id]")); ) idsAroundFocus.push(around.id);
}

/** htmx does this itself only for an element with an id. */
function restoreFocus() {
  for (const id of idsAroundFocus.splice(0)) {
    const around = document.getElementById(id);
    if (!around || document.activeElement !== document.body) continue;
    if (around.tabIndex < 0) around.tabIndex = -1;
    around.focus({ preventScroll: true });
  }
}

document.querySelector("[data-show-keys]")?.addEventListener("click", showHelp);
document.addEventListener("click", openFoldedForm);
document.addEventListener("htmx:beforeSwap", noteFocus);
document.addEventListener("htmx:afterSwap", restoreFocus);
document.addEventListener("keydown", (event) => {
  if (!isFree(event)) return;
  if (event.key in ARROWS && event.target.matches(`[type=search], ${ROW} ${ROW_CONTROL}`)) {
    event.preventDefault();
    return moveThroughRows(ARROWS[event.key]);
  }
  if (event.key === "F1" && press("?")) return event.preventDefault();
  if (isTyping(event)) return event.key === "Escape" && leaveField(event.target);
  const keys = prefix + event.key;
  prefix = keys === "g" ? "g " : "";
  if (press(keys)) event.preventDefault();
  else if (keys === "j" || keys === "k") moveThroughRows(keys === "j" ? 1 : -1);
});
