// A sharp canvas that fills its stage, and a message over it.

import { DISK_IS_FULL } from "../page.js";

export class Stage {
  #frame = 0;

  /** `paint(context, width, height)` draws in CSS pixels. */
  constructor(root, paint) {
    Object.assign(this, { root, paint, canvas: root.querySelector("canvas") });
    new ResizeObserver(() => this.redraw()).observe(root);
    document.addEventListener("themechange", () => this.redraw());
  }

  redraw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => {
      const { clientWidth: width, clientHeight: height } = this.root;
      Object.assign(this.canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
      const context = this.canvas.getContext("2d");
      context.scale(devicePixelRatio, devicePixelRatio);
      this.paint(context, width, height);
    });
  }

  /** Resolves to `kept`, or what `read` makes of the response, or null if it failed or a later load replaced it. */
  async load(url, read, kept = null) {
    this.loading?.abort();
    if (kept) return this.#show("ready", "") ?? kept;
    const { signal } = (this.loading = new AbortController());
    this.#show("loading", "Loading…");
    try {
      const response = await fetch(url, { signal });
      if (response.redirected) return this.#show("failed", "You have been signed out. Reload the page to sign in.");
      if (response.status === 507) return this.#show("failed", DISK_IS_FULL);
      if (!response.ok) return this.#show("failed", response.status === 422 ? await response.text() : "The server could not show this.");
      const loaded = await read(response);
      return this.#show("ready", "") ?? loaded;
    } catch {
      return signal.aborted ? null : this.#show("failed", "The server cannot be reached.");
    }
  }

  #show(state, message) {
    this.root.dataset.state = state;
    this.root.querySelector(".message").textContent = message;
    return null;
  }
}
