// The strip under the trace: the whole recording's spectrogram, its events and gaps, and where the page is.
import { colour } from "../page.js";
import { Stage } from "./canvas.js";
import { clock } from "./trace-painting.js";
import { clamp } from "./viewer.js";

const PANEL_ROWS = 48; // As ml/eeg/spectrogram.py lays it out.
const [LEFT, EVENTS_HEIGHT] = [58, 9];
// From little power to much. Lightness rises throughout, so it reads without colour vision too.
const RAMP = [[8, 10, 40], [45, 50, 130], [30, 140, 145], [130, 205, 90], [255, 240, 120]];

export class Overview {
  spectrogram = null;
  places = [];
  start = 0;

  /** `goTo(seconds)` is called as the strip is pressed or dragged along. */
  constructor(root, recording, goTo) {
    Object.assign(this, { root, recording, stage: new Stage(root, (...sheet) => this.#paint(...sheet)) });
    const point = ({ clientX }) => goTo((recording.seconds * (clientX - root.getBoundingClientRect().x - LEFT)) / (root.clientWidth - LEFT));
    root.addEventListener("pointerdown", (event) => root.setPointerCapture(event.pointerId) ?? point(event));
    root.addEventListener("pointermove", (event) => root.hasPointerCapture(event.pointerId) && point(event));
    root.ariaValueMax = Math.round(recording.seconds);
  }

  set(changes) {
    Object.assign(this, changes);
    Object.assign(this.root, { ariaValueNow: this.start, ariaValueText: clock(this.start) });
    this.stage.redraw();
  }

  async showSpectrogram(base64) {
    const greys = await createImageBitmap(new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]));
    const canvas = new OffscreenCanvas(greys.width, greys.height);
    const context = canvas.getContext("2d");
    context.drawImage(greys, 0, 0);
    const image = context.getImageData(0, 0, greys.width, greys.height);
    for (let at = 0; at < image.data.length; at += 4) image.data.set(image.data[at] ? [...ramp(image.data[at] / 256), 255] : [0, 0, 0, 0], at);
    context.putImageData(image, 0, 0);
    this.set({ spectrogram: canvas });
  }

  #paint(context, width, height) {
    const { seconds, page_seconds } = this.recording;
    const x = (time) => LEFT + (width - LEFT) * clamp(time / seconds, 0, 1);
    const span = (ink, from, length, ...vertical) => {
      context.fillStyle = ink;
      context.fillRect(Math.min(x(from), width - 2), vertical[0], Math.max(2, x(from + length) - x(from)), vertical[1]);
    };
    const [muted, inks] = [colour("muted"), Object.fromEntries(["accent", "warn", "bad"].map((name) => [name, colour(name)]))];
    span(colour("sunken"), 0, seconds, EVENTS_HEIGHT, height);
    if (this.spectrogram) this.#paintSpectrogram(context, width, height - EVENTS_HEIGHT, muted);
    for (const { start, seconds: length, ink } of this.places) {
      // A long state lies above the brief events within it.
      span(inks[ink], start, length, ...(length > page_seconds && ink === "warn" ? [0, 2] : [3, EVENTS_HEIGHT - 4]));
    }
    const frame = [x(this.start), EVENTS_HEIGHT + 1, Math.max(2, x(this.start + page_seconds) - x(this.start)), height - EVENTS_HEIGHT - 2];
    for (const [strokeStyle, lineWidth] of [["#000", 3.5], ["#fff", 1.5]]) Object.assign(context, { strokeStyle, lineWidth }).strokeRect(...frame);
  }

  #paintSpectrogram(context, width, height, ink) {
    const names = this.spectrogram.height > PANEL_ROWS ? ["Left", "Right"] : ["All"];
    const each = height / names.length;
    Object.assign(context, { fillStyle: ink, font: "10px Inter, system-ui, sans-serif", textBaseline: "middle" });
    names.forEach((name, panel) => {
      const top = EVENTS_HEIGHT + panel * each;
      context.drawImage(this.spectrogram, 0, panel * PANEL_ROWS, this.spectrogram.width, PANEL_ROWS, LEFT, top, width - LEFT, each - 1);
      Object.assign(context, { textAlign: "left" }).fillText(name, 0, top + each / 2);
      context.textAlign = "right";
      for (const [text, hz] of [["20 Hz", 20], ["10", 10]]) context.fillText(text, LEFT - 3, top + each * (1 - hz / 24));
    });
  }
}

function ramp(share) {
  const place = share * (RAMP.length - 1);
  const [from, to] = RAMP.slice(Math.floor(place));
  return from.map((value, channel) => value + (to[channel] - value) * (place % 1));
}
