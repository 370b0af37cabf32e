// The page of a report that cannot be edited. An unsigned correction is kept in this tab until it is signed.
import "./edition.js";
import "./shortcuts.js";

const corrections = document.querySelector(".corrections");
for (const textarea of corrections?.querySelectorAll("textarea") ?? []) {
  const key = `${corrections.dataset.storageKey} ${textarea.id}`;
  const details = textarea.closest("details");
  textarea.value = sessionStorage.getItem(key) ?? "";
  details.open = Boolean(textarea.value);
  details.addEventListener("toggle", () => details.open && textarea.focus());
  textarea.addEventListener("input", () => sessionStorage.setItem(key, textarea.value));
  textarea.form.addEventListener("htmx:beforeOnLoad", ({ detail }) => detail.xhr.getResponseHeader("HX-Redirect") && sessionStorage.removeItem(key));
  textarea.form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing) textarea.form.requestSubmit();
  });
}
