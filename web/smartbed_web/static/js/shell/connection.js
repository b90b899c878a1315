/** The WebSocket: it tells when the heartbeat stops, and keeps trying until it is back. */

import { signInAgain } from "../rest.js";

// The server beats once a second. Three missed beats leave time to say so within five seconds.
const SILENCE_MS = 3000;
// A page that was held up, as by a print dialog, first reads the beats that waited for it.
const CATCH_UP_MS = 200;
// The first message holds every bed, which takes a busy server longer.
const GREETING_MS = 10_000;
const RETRY_MS = 1000;
const SESSION_ENDED = 4401;

/**
 * @typedef {object} Listener
 * @property {() => void} onOpen
 * @property {(messages: import("../types.js").Message[]) => void} onMessages
 * @property {(records: ArrayBuffer) => void} onPictures
 * @property {() => void} onLost
 */

/**
 * @param {string} path
 * @param {Listener} listener
 */
export function stayConnected(path, listener) {
  const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}${path}`);
  socket.binaryType = "arraybuffer";
  const listening = new AbortController();
  const { signal } = listening;
  let watchdog = setTimeout(giveUp, GREETING_MS);

  function giveUp() {
    if (signal.aborted) return;
    // A dead peer never completes the closing handshake, so nothing waits for it.
    listening.abort();
    socket.close();
    clearTimeout(watchdog);
    listener.onLost();
    setTimeout(() => stayConnected(path, listener), RETRY_MS);
  }

  /** @param {MessageEvent<string | ArrayBuffer>} event */
  function receive({ data }) {
    if (typeof data !== "string") return listener.onPictures(data);
    /** @type {import("../types.js").Message[]} */
    const messages = JSON.parse(data);
    if (messages.some(({ type }) => type === "status")) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => (watchdog = setTimeout(giveUp, CATCH_UP_MS)), SILENCE_MS);
    }
    listener.onMessages(messages);
  }

  socket.addEventListener("open", () => listener.onOpen(), { signal });
  socket.addEventListener("message", receive, { signal });
  socket.addEventListener("close", ({ code }) => (code === SESSION_ENDED ? signInAgain() : giveUp()), { signal });
}
