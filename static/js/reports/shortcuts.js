// Alt and a letter work even while typing. Where Option and that letter write a character, as on a Mac, add Ctrl.

document.addEventListener("keydown", (event) => {
  if (!event.altKey || event.metaKey || event.repeat || event.isComposing || document.querySelector("dialog[open]")) return;
  const target = document.querySelector(`[data-key-help="Alt+${CSS.escape(event.key.toUpperCase())}"]`);
  if (!target?.checkVisibility()) return;
  event.preventDefault();
  target.matches("input") ? target.focus() : target.click();
});
