// Sends files as one stream of chunks, and goes on from wherever the server says that it has got to.
import { asJson, csrfToken } from "../page.js";

const CHUNK_BYTES = 4 * 2 ** 20;
const STALL_MS = 60_000;
const LONGEST_RETRY_MS = 10_000;
const PASSING_TROUBLE = [0, 408, 429, 502, 503, 504]; // 0 is no answer at all.
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

function crc32(bytes, before) {
  let crc = ~before;
  for (let i = 0; i < bytes.length; i++) crc = CRC_TABLE[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

function attempt(method, url, { body, headers = {}, signal, onSent }) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest(); // fetch cannot tell how much of a body has gone.
    const abort = () => request.abort();
    let stall = setTimeout(abort, STALL_MS);
    request.open(method, url);
    request.responseType = "json";
    for (const header of Object.entries({ "X-CSRFToken": csrfToken, ...headers })) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded }) => {
      clearTimeout(stall);
      stall = setTimeout(abort, STALL_MS);
      onSent?.(loaded);
    };
    request.onloadend = () => {
      clearTimeout(stall);
      signal?.removeEventListener("abort", abort);
      resolve(request);
    };
    signal?.addEventListener("abort", abort);
    request.send(body);
  });
}

function refusal({ status, response }) {
  if (status === 401 || status === 403) return "Your sign-in has ended. Reload this page and choose the same files to go on.";
  if (status === 404) return "This upload was discarded, or sent from another tab. Look at the Jobs page before you send it again.";
  const firstText = (value) => (typeof value === "string" ? value : Object.values(value ?? {}).map(firstText).find(Boolean));
  return firstText(response) ?? `The server could not take it (error ${status}). Try again; what was sent is kept.`;
}

export async function discard(url) {
  const reply = await attempt("DELETE", url, {});
  if (![204, 404].includes(reply.status)) throw new Error(reply.status ? refusal(reply) : "The server cannot be reached.");
}

/** `show(phase, bytes)` is told of "checking", "sending" and "reconnecting". Aborting `signal` pauses it. */
export class Transfer {
  constructor(url, files, { show, signal }) {
    Object.assign(this, { url, files, show, signal, stream: new Blob(files.map(({ file }) => file)) });
  }

  /** Resolves to the id of the finished upload. */
  async run() {
    let upload = await this.#begin(true);
    if (!(await this.#holdsOurBytes(upload))) {
      // Other files with the same names and sizes, as on two anonymised discs.
      await discard(`${this.url}${upload.id}/`);
      upload = await this.#begin(false);
    }
    while (upload.received < upload.size) {
      const offset = upload.received;
      const chunk = await this.#read(offset, offset + CHUNK_BYTES);
      const expected = crc32(chunk, upload.crc32);
      this.show("sending", offset);
      upload = await this.#ask("PATCH", `${this.url}${upload.id}/`, {
        body: new Blob([chunk]),
        headers: { "Content-Type": "application/octet-stream", "Upload-Offset": offset },
        onSent: (bytes) => this.show("sending", offset + bytes),
      });
      const isAsSent = upload.received === offset + chunk.length && upload.crc32 === expected;
      if (!isAsSent && !(await this.#holdsOurBytes(upload))) throw new Error("What arrived is not what was sent. Send it again.");
      document.dispatchEvent(new Event("session:activity")); // Or idle sign-out would cut a long upload short.
    }
    return upload.id;
  }

  #begin(resume) {
    const files = this.files.map(({ name, file }) => ({ name: name.toWellFormed(), size: file.size }));
    return this.#ask("POST", this.url, { body: asJson({ files, resume }) });
  }

  async #holdsOurBytes({ received, crc32: theirs }) {
    let ours = 0;
    for (let offset = 0; offset < received; offset += CHUNK_BYTES) {
      this.signal.throwIfAborted();
      this.show("checking", offset);
      ours = crc32(await this.#read(offset, Math.min(received, offset + CHUNK_BYTES)), ours);
    }
    return ours === theirs;
  }

  async #read(start, end) {
    try {
      return new Uint8Array(await this.stream.slice(start, end).arrayBuffer());
    } catch {
      throw new Error("A file was moved or changed, or its drive was removed. Choose the files again to go on.");
    }
  }

  /** A 409 is no refusal: it says where to go on from, as when a chunk arrived but its answer was lost. */
  async #ask(method, url, options) {
    for (let wait = 500; ; wait = Math.min(2 * wait, LONGEST_RETRY_MS)) {
      this.signal.throwIfAborted();
      const reply = await attempt(method, url, { ...options, signal: this.signal });
      this.signal.throwIfAborted();
      if ([200, 201, 409].includes(reply.status) && reply.response) return reply.response;
      if (!PASSING_TROUBLE.includes(reply.status)) throw new Error(refusal(reply));
      this.show("reconnecting");
      await new Promise((resolve) => {
        setTimeout(resolve, wait);
        this.signal.onabort = resolve;
      });
    }
  }
}
