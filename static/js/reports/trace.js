// The EEG viewer: a page of trace at a time, with its montage, sensitivity and place in the recording.
import { Stage } from "./canvas.js";
import { CHANNELS_AT_ONCE, clock, legibleSensitivity, paintPage } from "./trace-painting.js";

const SENSITIVITIES = [1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 200]; // µV/mm

const viewer = document.getElementById("viewer");
const part = (name) => viewer.querySelector(`[data-${name}]`);
const stage = new Stage(viewer.querySelector(".stage"), (context, width, height) => {
  const choices = { sensitivity: SENSITIVITIES[sensitivity], firstChannel: Number(part("channels").value) };
  if (page) paintPage(context, width, height, { ...page, recording, ...choices });
});
let page = null;
let start = 0;
let sensitivity = SENSITIVITIES.indexOf(7);

async function turnTo(seconds) {
  const asked = (start = Math.max(0, Math.min(lastStart, Math.floor(seconds))));
  part("position").value = start;
  const query = new URLSearchParams({ start, montage: part("montage").value });
  const loaded = await stage.load(`${viewer.dataset.traceUrl}?${query}`, (response) => response.json());
  if (!loaded) return;
  if (loaded.montage !== page?.montage) listChannelGroups(loaded.labels.length);
  if (!page) fitSensitivity(loaded);
  page = { ...loaded, start: asked };
  part("time").value = `${clock(asked)} / ${clock(recording.seconds)}`;
  stage.redraw();
}

function listChannelGroups(count) {
  const firsts = Array.from({ length: Math.ceil(count / CHANNELS_AT_ONCE) }, (_, group) => group * CHANNELS_AT_ONCE);
  const name = (first) => `Channels ${first + 1}–${Math.min(first + CHANNELS_AT_ONCE, count)} of ${count}`;
  part("channels").replaceChildren(...firsts.map((first) => new Option(name(first), first)));
  part("channels").hidden = firsts.length === 1;
}

/** The usual 7 µV/mm, unless channels would run into each other, as they do on a small screen. */
function fitSensitivity(firstPage) {
  const needed = legibleSensitivity(firstPage, stage.root.clientHeight);
  changeSensitivity(SENSITIVITIES.slice(sensitivity).filter((each) => each < needed).length);
}

function changeSensitivity(step) {
  sensitivity = Math.max(0, Math.min(SENSITIVITIES.length - 1, sensitivity + step));
  part("sensitivity").value = `${SENSITIVITIES[sensitivity]} µV/mm`;
  stage.redraw();
}

function onStageKey(event) {
  const stride = event.shiftKey ? 1 : recording.page_seconds;
  const act = {
    ArrowLeft: () => turnTo(start - stride),
    ArrowRight: () => turnTo(start + stride),
    ArrowUp: () => changeSensitivity(-1),
    ArrowDown: () => changeSensitivity(1),
    Home: () => turnTo(0),
    End: () => turnTo(lastStart),
  }[event.key];
  if (!act || event.altKey) return;
  event.preventDefault();
  act();
}

function listen() {
  const turnPage = (pages) => turnTo(start + pages * recording.page_seconds);
  const jumpTo = (seconds) => turnTo(seconds - 2);
  stage.root.addEventListener("keydown", onStageKey);
  // These two also work in the editor, so that one can page while typing.
  document.addEventListener("keydown", (event) => {
    const pages = { PageUp: -1, PageDown: 1 }[event.key];
    if (!pages || event.ctrlKey || event.isComposing || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    turnPage(pages);
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-jump-to]");
    if (link) jumpTo(Number(link.dataset.jumpTo));
  });
  part("previous").addEventListener("click", () => turnPage(-1));
  part("next").addEventListener("click", () => turnPage(1));
  part("larger").addEventListener("click", () => changeSensitivity(-1));
  part("smaller").addEventListener("click", () => changeSensitivity(1));
  part("montage").addEventListener("change", () => turnTo(start));
  part("channels").addEventListener("change", () => stage.redraw());
  part("position").addEventListener("input", (event) => turnTo(Number(event.target.value)));
  part("events").addEventListener("change", (event) => event.target.value && jumpTo(Number(event.target.value)));
}

const recording = await stage.load(viewer.dataset.recordingUrl, (response) => response.json());
const lastStart = recording && Math.max(0, Math.ceil(recording.seconds - recording.page_seconds));
if (recording) {
  const events = [
    ...recording.annotations.map(({ onset_seconds, text }) => [onset_seconds, text]),
    ...recording.gaps.map(([from, to]) => [from, `Gap of ${clock(to - from)}`]),
  ].sort(([one], [other]) => one - other);
  part("events").append(...events.map(([seconds, text]) => new Option(`${clock(seconds)} ${text}`, seconds)));
  part("events").hidden = !events.length;
  part("montage").append(...recording.montages.map((name) => new Option(name[0].toUpperCase() + name.slice(1), name)));
  part("position").max = lastStart;
  changeSensitivity(0);
  listen();
  turnTo(0);
}
