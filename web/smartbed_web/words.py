"""The ward's words for the names that the API uses. Templates and scripts share them."""

_PAIRED_SITES = (
    "shoulder_blade",
    "shoulder",
    "elbow",
    "hip",
    "knee",
    "ankle",
    "heel",
    "ear",
    "iliac_crest",
    "toes",
)

WORDS: dict[str, dict[str, str]] = {
    "posture": {
        "supine": "Back",
        "left": "Left",
        "right": "Right",
        "prone": "Front",
        "sitting": "Sitting up",
        "edge": "Edge of bed",
        "empty": "Out of bed",
        "unknown": "Unobserved",
    },
    "turn_to": {"supine": "back", "left": "left side", "right": "right side", "prone": "front"},
    "surface": {
        "left": "Left side",
        "back": "Back",
        "right": "Right side",
        "front": "Front",
    },
    "site": {
        "occiput": "Back of head",
        "sacrum": "Sacrum",
        "face": "Face",
        "chest": "Chest",
        **{
            f"{side}_{site}": f"{side.title()} {site.replace('_', ' ')}"
            for site in _PAIRED_SITES
            for side in ("left", "right")
        },
    },
    "movement": {
        "still": "Still",
        "limb_movement": "Moving a limb",
        "turning": "Turning",
        "sitting_up": "Sitting up",
        "leaving": "Leaving the bed",
    },
    "gap": {
        "no_signal": "No signal",
        "frozen": "Picture frozen",
        "unreadable": "Posture unreadable",
        "unconfirmed": "Posture not confirmed",
        "vanished": "Not seen getting up",
        "awaited": "Not seen in this bed yet",
        "no_mat": "No mat",
    },
    "whereabouts": {"up": "Seen to get up", "chair": "In a chair", "elsewhere": "Not in sight"},
    "alert": {
        "prolonged_posture": "Turn overdue",
        "site_not_relieved": "Site not relieved",
        "restricted_posture": "Forbidden posture",
        "bed_exit": "Bed exit",
        "load_vanished": "Look at the patient",
        "patient_away": "Where is the patient?",
        "no_signal": "No signal",
        "mat_fault": "Mat fault",
    },
    "charted": {
        "turned": "Turned",
        "skin_checked": "Skin checked",
        "refused": "Refused",
        "too_unstable": "Too unstable",
        "heels_floated": "Heels floated",
        "out_of_bed": "Seen out of bed",
    },
    "sensed": {
        "seen": "Seen by the mat",
        "not_seen": "Not seen by the mat",
        "pending": "Waiting for the mat",
        "unobserved": "The mat could not see",
    },
    "pause": {"off_ward": "Off the ward", "procedure": "Procedure", "in_chair": "In chair"},
    "role": {"viewer": "Viewer", "nurse": "Nurse", "admin": "Admin"},
    "role_may": {
        "viewer": "Sees beds and reports, and changes nothing.",
        "nurse": "Also acknowledges, charts, admits and discharges.",
        "admin": "Also manages people and tokens, and reads the audit log.",
    },
}
