// What the server gave the editor: its element, the saved report, and the patterns that signing checks for.

export const editor = document.getElementById("editor");
export const part = (name) => editor.querySelector(`[data-${name}]`);
export const start = JSON.parse(document.getElementById("start").textContent);
