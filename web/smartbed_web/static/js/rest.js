/** Calls to the REST API. A failure is an error whose message a person can read. */

import { page } from "./page.js";

const PATIENCE_MS = 10_000;

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the server did not answer
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Go to the sign-in page, and come back here afterwards. */
export function signInAgain() {
  const next = location.pathname + location.search;
  location.assign(`/sign-in?${new URLSearchParams({ next, idle: "1" })}`);
}

/**
 * @param {string} method
 * @param {string} url
 * @param {unknown} [body]
 */
export async function request(method, url, body) {
  const response = await fetch(url, {
    method,
    headers: { "Content-Type": "application/json", "X-CSRF-Token": page.csrf_token },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    const outcome = method === "GET" ? "" : ", so this may not have been saved";
    throw new Refusal(`The server did not answer${outcome}. Check the connection.`, 0);
  });
  if (response.ok) return response;
  if (response.status === 401) signInAgain();
  // A proxy in front of the service answers in HTML.
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(detail ?? `The server answered with error ${response.status}.`, response.status);
}

/**
 * A call under /api/v1, and its JSON answer if it has one.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const response = await request(method, `/api/v1${path}`, body);
  return response.status === 204 ? null : response.json();
}

/**
 * A bed's path, both as a page and under /api/v1.
 * @param {string} id
 */
export function bedPath(id) {
  return `/beds/${encodeURIComponent(id)}`;
}
