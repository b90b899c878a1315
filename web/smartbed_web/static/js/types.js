/** Short names for what the server sends. `npm run check` generates "api" from its OpenAPI schema. */

/** @import * as api from "api" */

/** @typedef {Omit<api.BedMessage, "type">} Bed */
/** @typedef {Bed | api.WallBedMessage} AnyBed a wall display's has no names */
/** @typedef {api.AnonymousAlert} Alert what every screen knows of one */
/** @typedef {Omit<api.Frame, "picture" | "sites"> & {sites: Record<string, api.LiveSiteLoad>}} Pose */
/** @typedef {Omit<api.Picture, "levels" | "broken"> & {levels: Uint8Array}} Picture */
/** @typedef {{pose: Pose, picture: Picture, broken: string}} Snapshot */

export {};
