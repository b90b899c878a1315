/** Calls to the REST API. A failure is an error whose message a person can read. */

import { page } from "./page.js";

const PATIENCE_MS = 10_000;
// After this long, the same entry again is another entry and not another try.
const RETRY_WITHIN_MS = 5 * 60_000;
const KEY_HEADER = "Idempotency-Key";

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the server did not answer
   * @param {Record<string, any>} [answer] all that the server said
   */
  constructor(message, status, answer = {}) {
    super(message);
    this.status = status;
    this.answer = answer;
  }
}

/**
 * Where this tab keeps the last POST to a URL that the server may have carried out without our
 * hearing of it. A nurse whose tap seems lost often loads the page again before she tries again.
 * @param {string} url
 */
const unanswered = (url) => `unanswered ${url}`;

/**
 * Another try gets the first one's key, so that the server carries out only one of them.
 * @param {string} url
 */
function idempotencyKey(url) {
  /** @type {{key: string, atMs: number} | null} */
  const last = JSON.parse(sessionStorage.getItem(unanswered(url)) ?? "null");
  if (last && Math.abs(Date.now() - last.atMs) < RETRY_WITHIN_MS) return last.key;
  // `randomUUID` is missing on plain HTTP.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(unanswered(url), JSON.stringify({ key, atMs: Date.now() }));
  return key;
}

/**
 * The window gets a `signedout` event if the server no longer knows this browser.
 * @param {string} method
 * @param {string} url
 * @param {unknown} [json]
 * @param {string} [etag] of the copy from which a change was made
 */
export async function request(method, url, json, etag) {
  const body = JSON.stringify(json);
  const headers = new Headers({ "Content-Type": "application/json", "X-CSRF-Token": page.csrf_token });
  if (method === "POST") headers.set(KEY_HEADER, idempotencyKey(url));
  if (etag) headers.set("If-Match", etag);
  const response = await fetch(url, { method, headers, body, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    const outcome = method === "GET" ? ". Check the connection." : ", so this may not have been saved. Try again: it will not be saved twice.";
    throw new Refusal(`The server did not answer${outcome}`, 0);
  });
  // A proxy's own error says nothing of what the service did.
  if (method === "POST" && response.status < 500) sessionStorage.removeItem(unanswered(url));
  if (response.ok) return response;
  if (response.status === 401) {
    dispatchEvent(new Event("signedout"));
    throw new Refusal("You are no longer signed in.", 401);
  }
  // A proxy in front of the service answers in HTML.
  const answer = await response.json().catch(() => ({}));
  const { detail = `The server answered with error ${response.status}.` } = answer;
  const message = detail.includes(KEY_HEADER) ? "Your first try was saved after all, and this one was not. Look at the log before you enter it again." : detail;
  throw new Refusal(message[0].toUpperCase() + message.slice(1), response.status, answer);
}

/**
 * A call under /api/v1, and its JSON answer if it has one.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @param {string} [etag]
 * @returns {Promise<unknown>}
 */
export async function call(method, path, body, etag) {
  const response = await request(method, `/api/v1${path}`, body, etag);
  return response.status === 204 ? null : response.json();
}

/**
 * A bed's path, both as a page and under /api/v1.
 * @param {string} id
 */
export function bedPath(id) {
  return `/beds/${encodeURIComponent(id)}`;
}

/**
 * A path with those values of a query that are set.
 * @param {string} path
 * @param {Record<string, string | null | undefined>} query
 */
export function link(path, query) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}
