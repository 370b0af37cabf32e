// An element with data-key="n" or data-key="g t" is clicked by those keys; j and k walk a table with data-rows,
// as the arrows do from one of its rows or from a search.
// The focus stays in place when htmx replaces the element that had it.
import { isTyping } from "./page.js";

const ARROWS = { ArrowDown: 1, ArrowUp: -1 };
const help = document.getElementById("keyboard-help");
let prefix = "";
let idsAroundFocus = [];

/** Presses the element that has these keys, and says whether there is one. */
export function press(keys) {
  const target = document.querySelector(`[data-key="${CSS.escape(keys)}"]:not([inert] *)`);
  target?.matches("input, textarea, select") ? target.focus() : target?.click();
  return Boolean(target);
}

function moveThroughRows(step) {
  const links = [...document.querySelectorAll("[data-rows] tbody tr")].flatMap((row) => row.querySelector("a, button") ?? []);
  const current = links.findIndex((link) => link.closest("tr").contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, current + step))]?.focus();
}

function showHelp() {
  const labels = new Map(document.querySelector("[data-rows]") ? [["j k", "Next and previous row"]] : []);
  for (const part of ["main", ".bar"]) {
    for (const element of document.querySelectorAll(`${part} :is([data-key], [data-key-help])`)) {
      const { key, keyHelp, keyLabel } = element.dataset;
      if (!labels.has(key ?? keyHelp)) labels.set(key ?? keyHelp, keyLabel ?? element.ariaLabel ?? element.firstChild.textContent);
    }
  }
  const lines = [...labels].map(([keys, label]) => {
    const caps = keys.split(" ").flatMap((key) => [made("kbd", key), " "]);
    return made("div", made("dt", ...caps), made("dd", label));
  });
  help.querySelector("dl").replaceChildren(...lines);
  help.showModal();
}

function made(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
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
document.addEventListener("htmx:beforeSwap", noteFocus);
document.addEventListener("htmx:afterSwap", restoreFocus);
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.key in ARROWS && event.target.matches("[type=search], [data-rows] tbody :is(a, button)")) {
    event.preventDefault();
    return moveThroughRows(ARROWS[event.key]);
  }
  if (isTyping(event)) return;
  const keys = prefix + event.key;
  prefix = keys === "g" ? "g " : "";
  if (press(keys)) event.preventDefault();
  else if (keys === "j" || keys === "k") moveThroughRows(keys === "j" ? 1 : -1);
});
