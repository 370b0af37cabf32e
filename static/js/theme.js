// Not a module: it must run before the first paint, or a dark reading room gets a white flash.
document.documentElement.dataset.theme =
  localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

document.addEventListener("click", (event) => {
  if (!event.target.closest("[data-switch-theme]")) return;
  const root = document.documentElement;
  localStorage.theme = root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
  document.dispatchEvent(new Event("themechange"));
});
