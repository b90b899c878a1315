/** The alarm: bursts of pulses that tell the priority by ear, as medical monitors do. */

import { find, partsOf, setAttribute, setText } from "../dom.js";

/** @typedef {import("../types.js").Priority} Priority */

const FIVE_PULSES = [0, 0.2, 0.4, 0.8, 1];
/** When each pulse of a burst starts, and how often the burst repeats, in seconds. */
const BURSTS = {
  high: { starts: [...FIVE_PULSES, ...FIVE_PULSES.map((start) => start + 1.8)], pulse: 0.13, hz: 880, gain: 0.5, every: 8 },
  medium: { starts: [0, 0.35, 0.7], pulse: 0.2, hz: 660, gain: 0.35, every: 25 },
  low: { starts: [0, 0.4], pulse: 0.25, hz: 523, gain: 0.22, every: 120 },
};
// Overtones let a listener tell where in a room the sound comes from.
const HARMONICS = [0, 1, 0.5, 0.4, 0.25, 0.2];

const audio = new AudioContext();
const voice = audio.createPeriodicWave(HARMONICS.map(() => 0), HARMONICS);
const button = find("#sound");
const parts = partsOf(button);

/** @param {Priority} priority */
function playBurst(priority) {
  const { starts, pulse, hz, gain } = BURSTS[priority];
  const oscillator = new OscillatorNode(audio, { frequency: hz, periodicWave: voice });
  const envelope = new GainNode(audio, { gain: 0 });
  const first = audio.currentTime + 0.05;
  for (const start of starts) {
    envelope.gain.setTargetAtTime(gain, first + start, 0.008);
    envelope.gain.setTargetAtTime(0, first + start + pulse, 0.012);
  }
  oscillator.connect(envelope).connect(audio.destination);
  oscillator.start(first);
  oscillator.stop(first + Math.max(...starts) + pulse + 0.2);
}

function showSoundState() {
  const blocked = audio.state !== "running";
  setAttribute(button, "data-blocked", blocked);
  setAttribute(find("use", button), "href", blocked ? "#icon-sound-off" : "#icon-sound");
  setText(parts.state, blocked ? "Sound blocked" : "Sound on");
  setText(parts.remedy, blocked ? "by the browser. Tap to allow" : "· Test");
}

/** @type {{priority: Priority | null, causes: Set<string>, atMs: number}} */
let last = { priority: null, causes: new Set(), atMs: 0 };

/**
 * Keep the alarm going: at once for a new cause, then at the priority's own interval.
 * Call it every second.
 * @param {Priority | null} priority the highest that nobody has acknowledged
 * @param {string[]} causes one key for each thing that has this priority
 */
export function soundAlarm(priority, causes) {
  if (!priority) last.priority = null;
  if (!priority || audio.state !== "running") return;
  const waitedS = (performance.now() - last.atMs) / 1000;
  const isNew = causes.some((cause) => !last.causes.has(cause));
  const burst = BURSTS[priority];
  const stillPlaying = waitedS < Math.max(...burst.starts) + 1;
  if (priority !== last.priority || waitedS >= burst.every || (isNew && !stillPlaying)) {
    playBurst(priority);
    last = { priority, causes: new Set(causes), atMs: performance.now() };
  }
}

audio.addEventListener("statechange", showSoundState);
// A browser allows sound only after a tap or a key.
for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => audio.resume());
button.addEventListener("click", () => audio.resume().then(() => playBurst("low")));
showSoundState();
