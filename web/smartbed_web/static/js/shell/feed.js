/** The beds as the server last told them, kept current over one WebSocket. */

import { setClock } from "../clock.js";
import { page } from "../page.js";
import { readPictures } from "../picture/records.js";
import { bedPath, link, request } from "../rest.js";
import { stayConnected } from "./connection.js";

/** @import {PoseMessage, Status, WallBedMessage} from "api" */
/** @import {AnyBed, Bed, Picture, Snapshot} from "../types.js" */

// Every bed is sent again on connecting. One that has not come by this heartbeat is gone.
const BEATS_TO_HEAR_OF_ALL = 3;
const GATHER_MS = 80;

/**
 * It fires `change` when there is news, which the heartbeat makes at least once a second.
 * @template {AnyBed} [B=Bed]
 */
export class Feed extends EventTarget {
  /** @type {"connecting" | "live" | "lost"} */
  link = "connecting";
  /** Whether the connection is lost because the server no longer knows this browser. */
  refused = false;
  /** @type {Status | null} */
  status = null;
  /** @type {Map<string, B>} */
  beds = new Map();
  /** Counts all news but poses and pictures, so that a page can skip work when only those came. */
  revision = 0;
  /** @type {Map<string, PoseMessage>} */
  #poses = new Map();
  /** @type {Map<string, {picture: Picture, atMs: number}>} */
  #pictures = new Map();
  /** @type {Set<string>} */
  #unheard = new Set();
  #beats = 0;
  #gathering = false;
  /** @type {WebSocket | null} */
  #socket = null;
  #closing = new AbortController();

  /**
   * @param {string} path the WebSocket's
   * @param {string} probe a URL that answers 401 once this browser is signed out, and 403 once its bed is not hers
   */
  constructor(path, probe) {
    super();
    /** @type {import("./connection.js").Listener} */
    const listener = {
      onOpen: (socket) => {
        this.#socket = socket;
        this.#unheard = new Set(this.beds.keys());
        this.#beats = 0;
      },
      onMessages: (messages) => {
        for (const message of messages) this.#take(message);
        this.#changed();
      },
      onPictures: (records) => {
        const atMs = performance.now();
        for (const [id, picture] of readPictures(records)) this.#pictures.set(id, { picture, atMs });
        this.#changed();
      },
      onLost: () => {
        this.link = "lost";
        this.revision++;
        this.#changed();
        // A refused WebSocket does not say why, and a request does.
        request("GET", probe).catch(({ status }) => {
          this.refused = status === 401;
          if (status === 403) location.assign("/");
        });
      },
    };
    stayConnected(path, listener, this.#closing.signal);
  }

  /**
   * A feed for someone who has signed in.
   * @param {Record<string, string | null>} query
   * @returns {Feed}
   */
  static forStaff(query) {
    const probe = `/api/v1${query.beds ? bedPath(query.beds) : "/me"}`;
    return new Feed(link("/api/v1/live", { states: "true", batch: "true", screen: "true", ...query }), probe);
  }

  /**
   * A feed with no names and no pictures.
   * @param {string | null} ward
   * @returns {Feed<WallBedMessage>}
   */
  static nameless(ward) {
    return new Feed(link("/wall/live", { ward }), "/wall/beds");
  }

  /** Tell the server that this screen can sound the beds' alerts. It holds for a few seconds. */
  saySounding() {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send("sounding");
  }

  /** End it for good, and forget the patients. */
  close() {
    this.#closing.abort();
    for (const known of [this.beds, this.#poses, this.#pictures]) known.clear();
  }

  get live() {
    return this.link === "live";
  }

  /** Whether there has been time to hear of every bed. */
  get settled() {
    return this.#beats >= BEATS_TO_HEAR_OF_ALL;
  }

  /**
   * A bed's latest picture and pose, but never those of an earlier stay.
   * @param {B} bed
   * @returns {Snapshot & {fresh: boolean} | null}
   */
  snapshot(bed) {
    const [pose, latest] = [this.#poses.get(bed.id), this.#pictures.get(bed.id)];
    if (!latest || pose?.stay_id !== bed.stay.id) return null;
    const recent = performance.now() - latest.atMs < page.stale_after_s * 1000;
    return { pose: { sites: {}, ...pose }, picture: latest.picture, broken: pose.broken ?? "", fresh: recent && this.live && bed.status === "live" && bed.gap !== "frozen" };
  }

  /** @param {import("./connection.js").Message} message */
  #take(message) {
    if (message.type === "pose") return void this.#poses.set(message.bed, message);
    this.revision++;
    if (message.type === "bed_removed") this.beds.delete(message.id);
    else if (message.type === "bed") {
      this.beds.set(message.id, /** @type {B} */ (message));
      this.#unheard.delete(message.id);
    } else if (message.type === "status") {
      this.status = message;
      this.link = "live";
      this.refused = false;
      setClock(message.time);
      if (++this.#beats === BEATS_TO_HEAR_OF_ALL) for (const id of this.#unheard) this.beds.delete(id);
    }
  }

  // A timer and not an animation frame, which a hidden tab never gets: it must still sound.
  #changed() {
    if (this.#gathering) return;
    this.#gathering = true;
    setTimeout(() => {
      this.#gathering = false;
      if (!this.#closing.signal.aborted) this.dispatchEvent(new Event("change"));
    }, GATHER_MS);
  }
}
