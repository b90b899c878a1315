/** The WebSocket: it tells when the heartbeat stops, and keeps trying until it is back. */

/** @typedef {import("api").LiveMessage | import("api").WallMessage} Message */

// The server beats once a second. Three missed beats leave time to say so within five seconds.
const SILENCE_MS = 3000;
// A page that was held up, as by a print dialog, first reads the beats that waited for it.
const CATCH_UP_MS = 200;
// The first message holds every bed, which takes a busy server longer.
const GREETING_MS = 10_000;
const RETRY_MS = 1000;

/**
 * @typedef {object} Listener
 * @property {(socket: WebSocket) => void} onOpen
 * @property {(messages: Message[]) => void} onMessages
 * @property {(records: ArrayBuffer) => void} onPictures
 * @property {() => void} onLost
 */

/**
 * @param {string} path
 * @param {Listener} listener
 * @param {AbortSignal} until ends the connection for good
 */
export function stayConnected(path, listener, until) {
  if (until.aborted) return;
  const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}${path}`);
  socket.binaryType = "arraybuffer";
  const listening = new AbortController();
  const { signal } = listening;
  let watchdog = setTimeout(giveUp, GREETING_MS);

  function hangUp() {
    // A dead peer never completes the closing handshake, so nothing waits for it.
    listening.abort();
    socket.close();
    clearTimeout(watchdog);
  }

  function giveUp() {
    hangUp();
    listener.onLost();
    setTimeout(() => stayConnected(path, listener, until), RETRY_MS);
  }

  /** @param {MessageEvent<string | ArrayBuffer>} event */
  function receive({ data }) {
    if (typeof data !== "string") return listener.onPictures(data);
    /** @type {Message[]} */
    const messages = JSON.parse(data);
    if (messages.some(({ type }) => type === "status")) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => (watchdog = setTimeout(giveUp, CATCH_UP_MS)), SILENCE_MS);
    }
    listener.onMessages(messages);
  }

  socket.addEventListener("open", () => listener.onOpen(socket), { signal });
  socket.addEventListener("message", receive, { signal });
  socket.addEventListener("close", giveUp, { signal });
  until.addEventListener("abort", hangUp, { signal });
}
