/** The shapes of what the server sends. Times are ISO 8601 text. */

/**
 * @typedef {object} PageData
 * @property {string} now
 * @property {string} time_zone
 * @property {string} csrf_token
 * @property {string | null} ward
 * @property {number} due_soon_s
 * @property {number} stale_after_s
 * @property {number} pose_heartbeat_s
 * @property {number} confirm_after_s
 * @property {number} site_intervals
 * @property {Record<string, Record<string, string>>} words
 * @property {[string, string][]} limbs
 * @property {number[][]} viridis
 */

/** @typedef {"low" | "medium" | "high"} Priority */

/**
 * @typedef {object} Alert
 * @property {string} id
 * @property {string} bed
 * @property {string} kind
 * @property {Priority} priority
 * @property {"active" | "acknowledged" | "resolved"} state
 * @property {string} raised_at
 * @property {string} detail
 * @property {string[]} sites
 * @property {boolean} technical
 * @property {boolean} waits_for_person
 * @property {string | null} escalated_at
 * @property {string | null} acknowledged_by
 * @property {string | null} silenced_until
 */

/**
 * @typedef {object} Plan
 * @property {number | null} turn_every_s
 * @property {string[]} forbidden
 * @property {string[]} wounds
 * @property {boolean} fall_risk
 * @property {string} risk_scale
 * @property {number | null} risk_score
 * @property {string} notes
 */

/**
 * A wall display gets `admitted` in place of the patient, and of the plan only `fall_risk`.
 * @typedef {object} Stay
 * @property {string} id
 * @property {string} start
 * @property {{name: string, record_number: string} | null} [patient]
 * @property {boolean} [admitted]
 * @property {Plan} plan
 */

/** @typedef {{loaded: boolean, loaded_s: number, relieved_at: string | null}} Load */
/** @typedef {{columns: number, rows: number, column_pitch_mm: number, row_pitch_mm: number, mmhg_per_count: number | null}} Mat */

/**
 * @typedef {object} Bed
 * @property {string} id
 * @property {string} ward
 * @property {string} as_of
 * @property {"live" | "no_signal"} status
 * @property {boolean} monitored
 * @property {Stay} stay
 * @property {boolean} occupied
 * @property {string} posture
 * @property {string | null} posture_since
 * @property {boolean} observed
 * @property {string | null} unobserved_since
 * @property {number | null} roll_deg
 * @property {boolean} shallow_tilt
 * @property {string | null} surface
 * @property {number} turn_every_s
 * @property {string | null} turn_due_at
 * @property {string | null} turn_to
 * @property {string | null} last_turn_at
 * @property {Record<string, Load>} surfaces
 * @property {Record<string, Load>} sites
 * @property {{reason: string, until: string, by?: string, note?: string} | null} pause
 * @property {boolean} in_chair
 * @property {Alert[]} alerts
 * @property {string[]} faults
 * @property {boolean} too_slow_for_exit
 * @property {number} urgency
 * @property {Mat} mat
 */

/**
 * @typedef {object} Pose
 * @property {string} time
 * @property {string} posture
 * @property {Record<string, {x: number, y: number, score: number, height_mm?: number}>} keypoints
 * @property {Record<string, {x: number, y: number, load: number, state: "loaded" | "free" | "unseen"}>} sites
 * @property {number | null} roll_deg
 * @property {number | null} bed_head_deg
 * @property {string | null} movement
 */

/**
 * `peak` is what level 255 stands for, in the mat's own unit.
 * @typedef {{columns: number, rows: number, peak: number, levels: Uint8Array}} Picture
 */

/** @typedef {{pose: Pose, picture: Picture}} Snapshot */

/**
 * @typedef {object} Status
 * @property {string} time
 * @property {{code: string, message: string}[]} problems
 * @property {Record<string, string>} [bed_problems]
 */

/**
 * @typedef {({type: "status"} & Status)
 *   | ({type: "bed"} & Bed)
 *   | {type: "bed_removed", id: string}
 *   | ({type: "pose", bed: string, stay_id: string} & Pose)
 *   | {type: "alert"}} Message
 */

export {};
