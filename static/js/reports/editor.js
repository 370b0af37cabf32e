// The report editor: joins the fields, anchors, suggestions, autosave and signing of one study.
import { showError } from "../page.js";
import { AnchorPicker } from "./anchors.js";
import { Autosave } from "./autosave.js";
import { GhostField } from "./ghost.js";
import { SuggestionSocket } from "./socket.js";

const SAVE_STATES = {
  saved: ["Saved", "good"],
  unsaved: ["Saving…", ""],
  offline: ["Not saved · retrying", "warn"],
  "signed-out": ["Not saved · signed out", "bad"],
  refused: ["Not saved · refused", "bad"],
  conflict: ["Not saved · conflict", "bad"],
};
const SOCKET_STATES = {
  connecting: "Starting suggestions…",
  ready: "",
  offline: "Suggestions are reconnecting…",
};

const editor = document.getElementById("editor");
const signing = document.getElementById("signing");
const stage = document.querySelector(".stage");
const report = JSON.parse(document.getElementById("report").textContent);
const part = (name) => editor.querySelector(`[data-${name}]`);

const socket = new SuggestionSocket(editor.dataset.socketUrl, Number(editor.dataset.study));
const fields = [...editor.querySelectorAll(".ghost-field")].map((root) => new GhostField(root, ask));
const anchors = new AnchorPicker(document.getElementById("anchors"), () => {
  autosave.changed();
  askAgain();
});
const autosave = new Autosave({ url: editor.dataset.draftUrl, key: editor.dataset.storageKey, report, read, write });
let lastField = fields[0].textarea;

// The browser would cut an overlong paste short without a word.
editor.addEventListener("paste", (event) => {
  const { value, selectionStart, selectionEnd, maxLength } = event.target;
  if (value.length - (selectionEnd - selectionStart) + event.clipboardData.getData("text").length > maxLength) {
    event.preventDefault();
    showError(`Nothing was pasted: this field holds ${maxLength.toLocaleString()} characters at most.`);
  }
});

function read() {
  // A paste can bring a NUL or half an emoji, for which the server would refuse the whole draft.
  const storable = (text) => text.toWellFormed().replaceAll("\0", " ");
  const sections = fields.map(({ section, textarea }) => [section, storable(textarea.value)]);
  return { ...Object.fromEntries(sections), anchors: anchors.chosen.map(storable) };
}

function write(draft) {
  for (const field of fields) field.textarea.value = draft[field.section];
  anchors.show(draft.anchors);
  askAgain();
}

function ask(field) {
  const asked = field.state;
  // The server counts characters, where a browser counts UTF-16 units.
  const caret = [...asked.value.slice(0, asked.caret)].length;
  socket.ask({ ...read(), section: field.section, caret }, (answer) => field.offer(asked, answer));
}

function askAgain() {
  for (const field of fields) {
    field.withdraw();
    field.refresh();
  }
}

function showSaveState() {
  const { state, theirs, revision } = autosave;
  const [text, tone] = state === "saved" && !revision ? ["Not started", ""] : SAVE_STATES[state];
  Object.assign(part("save-state"), { textContent: text, className: `badge ${tone}` });
  part("signed-out").hidden = state !== "signed-out";
  part("conflict").hidden = state !== "conflict";
  if (state !== "conflict") return;
  part("conflict-who").textContent = theirs.signed_at
    ? `${theirs.signed_by} has signed this report, so your text cannot be saved.`
    : `${theirs.saved_by} saved another version, perhaps in another tab.`;
  part("conflict-text").textContent = `${theirs.findings}\n\n${theirs.impression}`.trim();
  part("keep-mine").hidden = Boolean(theirs.signed_at);
}

function showSocketState() {
  editor.dataset.suggestions = socket.status;
  part("socket-state").textContent = SOCKET_STATES[socket.status];
  if (socket.status === "ready") askAgain();
}

async function offerToSign() {
  const blank = fields.find(({ textarea }) => !textarea.value.trim());
  if (blank) {
    blank.textarea.focus();
    return showError(`Write the ${blank.section} before you sign.`);
  }
  if (!(await autosave.save())) return showError("The draft is not saved, so it cannot be signed yet.");
  const draft = { ...read(), anchors: anchors.chosen.join(", ") || "None" };
  for (const [name, text] of Object.entries(draft)) signing.querySelector(`[data-text=${name}]`).textContent = text;
  signing.querySelector("[name=revision]").value = autosave.revision;
  signing.ariaBusy = null;
  signing.showModal();
}

editor.addEventListener("input", (event) => event.target.matches("textarea") && autosave.changed());
editor.addEventListener("focusin", (event) => event.target.matches("textarea") && (lastField = event.target));
// Clicking a chip leaves the caret where it was.
editor.addEventListener("mousedown", (event) => event.target.closest(".chip, summary") && event.preventDefault());
autosave.addEventListener("state", showSaveState);
socket.addEventListener("status", showSocketState);
part("sign").addEventListener("click", offerToSign);
signing.addEventListener("submit", (event) => {
  // A second press of Enter would be refused, and read as though the first had been.
  if (event.submitter?.formMethod === "dialog") return;
  if (signing.ariaBusy) event.preventDefault();
  signing.ariaBusy = true;
});
part("keep-mine").addEventListener("click", () => autosave.keepMine());
part("take-theirs").addEventListener("click", () => {
  autosave.takeTheirs();
  if (autosave.theirs.signed_at) location.reload();
});
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing) return;
  if (event.key === "Enter" && event.repeat && signing.open) {
    event.preventDefault(); // A held key must not confirm the signature that it has just asked for.
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    signing.open ? signing.querySelector("form").requestSubmit() : offerToSign();
  } else if (event.key === "F4" && !event.altKey && !event.ctrlKey) {
    event.preventDefault();
    (event.target === stage ? lastField : stage).focus();
  }
});

write(report);
autosave.restore();
showSaveState();
showSocketState();
lastField.focus();
