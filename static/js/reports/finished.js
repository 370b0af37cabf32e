// The page of a report that cannot be edited. An unsigned correction is kept in this tab until it is signed.
import "./edition.js";
import "./shortcuts.js";

const corrections = document.querySelector(".corrections");
for (const textarea of corrections?.querySelectorAll("textarea") ?? []) {
  const key = `${corrections.dataset.storageKey} ${textarea.id}`;
  const details = textarea.closest("details");
  const boxes = [...textarea.form.querySelectorAll("[name=withdrawn]")];
  const { text = "", withdrawn = [] } = JSON.parse(sessionStorage.getItem(key)) ?? {};
  textarea.value = text;
  for (const box of boxes) box.checked = withdrawn.includes(box.value);
  details.open = Boolean(textarea.value);
  if (details.open) textarea.focus();
  textarea.form.addEventListener("input", () => {
    const typed = { text: textarea.value, withdrawn: new FormData(textarea.form).getAll("withdrawn") };
    sessionStorage.setItem(key, JSON.stringify(typed));
  });
  textarea.form.addEventListener("htmx:beforeOnLoad", ({ detail }) => detail.xhr.getResponseHeader("HX-Redirect") && sessionStorage.removeItem(key));
  textarea.form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing) textarea.form.requestSubmit();
  });
}
