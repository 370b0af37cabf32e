// The upload form: dropped files and folders, and its limits.
const form = document.querySelector("form[data-upload]");
const zone = form.querySelector(".dropzone");
const [files, folder] = zone.querySelectorAll("input[type=file]");
const status = form.querySelector("[role=status]");
const button = form.querySelector("button.primary");

function choose(chosen) {
  const transfer = new DataTransfer();
  chosen.forEach((file) => transfer.items.add(file));
  files.files = transfer.files;
  const bytes = chosen.reduce((sum, file) => sum + file.size, 0);
  const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
  const tooMuch = chosen.length > Number(form.dataset.maxFiles) || bytes > Number(form.dataset.maxBytes);
  status.textContent = `${chosen.length === 1 ? chosen[0].name : `${chosen.length.toLocaleString()} files`}, ${size}`;
  if (tooMuch) status.textContent += ". That is more than one upload takes; send it in parts, or as a ZIP.";
  button.disabled = tooMuch;
  button.focus();
}

async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    found.push(...(await Promise.all(batch.map(filesIn))).flat());
  }
  return found;
}

for (const input of [files, folder]) input.addEventListener("change", () => choose([...input.files]));
zone.addEventListener("dragleave", () => zone.classList.remove("is-hovered"));
zone.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("is-hovered");
});
zone.addEventListener("drop", async (event) => {
  event.preventDefault();
  zone.classList.remove("is-hovered");
  const entries = [...event.dataTransfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  choose((await Promise.all(entries.map(filesIn))).flat());
});
form.addEventListener("submit", () => {
  form.querySelector(".spinner").hidden = false;
  button.disabled = true;
  status.textContent = "Sending…";
});
