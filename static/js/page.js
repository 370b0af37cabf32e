// What other scripts need from the page: its colours, its CSRF token, whose a key press is, and a way to report a failure.

export let csrfToken = document.querySelector("meta[name=csrf-token]").content;

/** Signing in again, in whichever tab, makes the old token worthless. */
export function setCsrfToken(token) {
  csrfToken = token;
  for (const input of document.querySelectorAll("[name=csrfmiddlewaretoken]")) input.value = token;
}

/** A fetch that may change something: a POST, unless `method` says otherwise. */
export const send = (url, options) => fetch(url, { method: "POST", headers: { "X-CSRFToken": csrfToken }, ...options });

export const asJson = (value) => new Blob([JSON.stringify(value)], { type: "application/json" });

/** A colour of base.css as "rgb(…)", for canvases and plots. Ask again on the document's "themechange". */
export function colour(name) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

export const DISK_IS_FULL = "The server's disk is full. Ask an administrator to make room, then try again.";

const TROUBLES = { 503: "The server cannot reach its database or its file store. Try again shortly.", 507: DISK_IS_FULL };

let hideToast;
export function showError(text) {
  const toast = document.getElementById("toast");
  toast.textContent = text;
  toast.hidden = false;
  clearTimeout(hideToast);
  hideToast = setTimeout(() => (toast.hidden = true), 6000);
}

export const isTyping = (event) => event.target.matches("input:not([type=file], [data-rows] [type=checkbox]), textarea, select");

/** Whether a key press is the page's to act on: not the browser's, a dialog's or another script's. */
export const isFree = (event) =>
  !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]"));

document.addEventListener("htmx:configRequest", (event) => (event.detail.headers["X-CSRFToken"] = csrfToken));
document.addEventListener("htmx:sendError", () => showError("The server cannot be reached."));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) =>
  showError(TROUBLES[xhr.status] ?? `The server could not do that (error ${xhr.status}).`),
);
