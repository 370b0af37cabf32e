// The upload form: dropped files and folders, its limits, and the progress of sending.
import { showError } from "./page.js";
import { Transfer, discard } from "./upload/transfer.js";

const form = document.querySelector("form[data-upload]");
const zone = form.querySelector(".dropzone");
const [files, folder] = zone.querySelectorAll("input[type=file]");
const status = zone.querySelector("[role=status]");
const button = form.querySelector("button.primary");
const [sending, phase, amount, trouble, pause] = ["sending", "phase", "amount", "trouble", "pause"].map((name) =>
  form.querySelector(`[data-${name}]`),
);
const bar = sending.querySelector("progress");
const buttonLabel = button.textContent;
const PHASES = {
  starting: "Starting",
  checking: "Checking the part that was sent before",
  sending: "Sending",
  reconnecting: "The connection dropped. Trying again; what was sent is kept.",
  paused: "Paused. What was sent is kept.",
  sent: "Sent",
};
let chosen = [];
let underWay = null;

const named = (file) => ({ name: file.webkitRelativePath || file.name, file });
const totalBytes = () => chosen.reduce((sum, { file }) => sum + file.size, 0);

function inUnits(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${" KMG"[power]}B` : `${bytes} bytes`;
}

function choose(found) {
  if (underWay || !found.length) return;
  // In one order, so that the same files chosen again make the same stream.
  chosen = found.sort((a, b) => (a.name > b.name) - (a.name < b.name));
  const tooMuch = chosen.length > Number(form.dataset.maxFiles) || totalBytes() > Number(form.dataset.maxBytes);
  status.textContent = `${chosen.length === 1 ? chosen[0].name : `${chosen.length.toLocaleString()} files`}, ${inUnits(totalBytes())}`;
  if (tooMuch) status.textContent += ". That is more than one upload takes; send it in parts.";
  sending.hidden = trouble.hidden = true;
  button.textContent = buttonLabel;
  button.disabled = tooMuch;
  status.classList.remove("muted", "small");
  (form.querySelector(":invalid") ?? button).focus();
}

async function filesIn(entry) {
  if (entry.isFile) return [{ name: entry.fullPath.slice(1), file: await new Promise((resolve, reject) => entry.file(resolve, reject)) }];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    found.push(await Promise.all(batch.map(filesIn)));
  }
  return found.flat(2);
}

function show(name, bytes) {
  if (sending.dataset.sending !== name) phase.textContent = PHASES[name]; // A screen reader hears each phase once.
  sending.dataset.sending = name;
  sending.querySelector(".spinner").hidden = name === "paused";
  sending.hidden = false;
  if (bytes === undefined) return;
  bar.value = bytes;
  amount.textContent = `${inUnits(bytes)} of ${inUnits(bar.max)}`;
}

function setUnderWay(controller) {
  underWay = controller;
  files.disabled = folder.disabled = button.disabled = Boolean(controller);
  pause.hidden = !controller;
}

async function send() {
  setUnderWay(new AbortController());
  pause.focus();
  trouble.hidden = true;
  bar.max = totalBytes() || 1;
  show("starting", 0);
  try {
    form.elements.upload.value = await new Transfer(form.dataset.upload, chosen, { show, signal: underWay.signal }).run();
    show("sent", bar.max);
    pause.hidden = true;
    underWay = null;
    form.submit(); // The file inputs are still disabled, so only the other fields go.
  } catch (error) {
    trouble.textContent = error.message;
    trouble.hidden = underWay.signal.aborted;
    show("paused");
    sending.hidden = !underWay.signal.aborted;
    setUnderWay(null);
    button.textContent = "Continue";
    button.focus();
  }
}

for (const input of [files, folder]) input.addEventListener("change", () => choose([...input.files].map(named)));
choose([...files.files].map(named)); // Any that were chosen before this script ran.
// The whole page takes a drop, since the browser would leave it to show a file that missed the zone.
document.addEventListener("dragleave", () => zone.classList.remove("is-hovered"));
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  zone.classList.add("is-hovered");
});
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  zone.classList.remove("is-hovered");
  const entries = [...event.dataTransfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  Promise.all(entries.map(filesIn)).then(
    (found) => choose(found.flat()),
    () => showError("Some of those files cannot be read, so none were chosen."),
  );
});
form.addEventListener("submit", (event) => {
  if (!chosen.length) return; // The server says that there are none.
  event.preventDefault();
  send();
});
pause.addEventListener("click", () => underWay.abort());
addEventListener("beforeunload", (event) => underWay && event.preventDefault());
addEventListener("pageshow", (event) => event.persisted && location.reload());
for (const control of document.querySelectorAll("[data-discard]")) {
  control.addEventListener("click", () =>
    discard(control.dataset.discard).then(
      () => control.closest(".notice").remove(),
      (error) => showError(error.message),
    ),
  );
}
