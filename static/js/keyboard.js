// An element with data-key="n" or data-key="g t" is clicked by those keys; j and k walk a table with data-rows.
import { isTyping } from "./page.js";

const help = document.getElementById("keyboard-help");
let prefix = "";

function moveThroughRows(step) {
  const links = [...document.querySelectorAll("[data-rows] tbody tr")].flatMap((row) => row.querySelector("a") ?? []);
  const current = links.findIndex((link) => link.closest("tr").contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, current + step))]?.focus();
}

function showHelp() {
  const list = help.querySelector("dl");
  list.replaceChildren();
  const add = (keys, label) => {
    const term = list.appendChild(document.createElement("dt"));
    for (const key of keys.split(" ")) term.append(Object.assign(document.createElement("kbd"), { textContent: key }), " ");
    list.appendChild(document.createElement("dd")).textContent = label;
  };
  for (const element of document.querySelectorAll("[data-key], [data-key-help]")) {
    const { key, keyHelp, keyLabel } = element.dataset;
    add(key ?? keyHelp, keyLabel ?? element.ariaLabel ?? element.firstChild.textContent);
  }
  if (document.querySelector("[data-rows]")) add("j k", "Next and previous row");
  help.showModal();
}

document.querySelector("[data-show-keys]")?.addEventListener("click", showHelp);
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || isTyping(event)) return;
  if (document.querySelector("dialog[open]")) return;
  const keys = prefix + event.key;
  prefix = keys === "g" ? "g " : "";
  const target = document.querySelector(`[data-key="${CSS.escape(keys)}"]`);
  if (target) {
    event.preventDefault();
    target.matches("input, textarea, select") ? target.focus() : target.click();
  } else if (keys === "j" || keys === "k") {
    moveThroughRows(keys === "j" ? 1 : -1);
  }
});
