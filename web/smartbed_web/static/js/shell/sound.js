/** The alarm: bursts of pulses that tell the priority by ear, as medical monitors do. */

import { find, partsOf, setAttribute, setText } from "../dom.js";

/** @typedef {import("api").Priority} Priority */

const FIVE_PULSES = [0, 0.2, 0.4, 0.8, 1];
/** When each pulse of a burst starts, and how often the burst repeats, in seconds. */
const BURSTS = {
  high: { starts: [...FIVE_PULSES, ...FIVE_PULSES.map((start) => start + 1.8)], pulse: 0.13, hz: 880, gain: 0.5, every: 8 },
  medium: { starts: [0, 0.35, 0.7], pulse: 0.2, hz: 660, gain: 0.35, every: 25 },
  low: { starts: [0, 0.4], pulse: 0.25, hz: 523, gain: 0.22, every: 120 },
};
// Overtones let a listener tell where in a room the sound comes from.
const HARMONICS = [0, 1, 0.5, 0.4, 0.25, 0.2];

// Else an iPhone's silent switch would mute the alarm.
const { audioSession } = /** @type {Navigator & {audioSession?: {type: string}}} */ (navigator);
if (audioSession) audioSession.type = "playback";
// A browser puts a hidden tab to sleep unless it holds a lock. Plain HTTP has no locks.
navigator.locks?.request("alarm", { mode: "shared" }, () => new Promise(() => {}));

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

/** Whether the browser lets this page make a sound. */
export function canSound() {
  return audio.state === "running";
}

function showSoundState() {
  const blocked = !canSound();
  setAttribute(button, "data-blocked", blocked);
  setAttribute(find("use", button), "href", blocked ? "#icon-sound-off" : "#icon-sound");
  setText(parts.state, blocked ? "Sound blocked" : "Sound on");
  setText(parts.remedy, blocked ? "by the browser. Tap to allow" : "· Test");
}

/**
 * Kept across pages, so that opening one does not sound every alert afresh.
 * @type {{heard: string[], playedAtMs: number, quietAtMs: number}}
 */
const last = JSON.parse(sessionStorage.getItem("alarm") ?? '{"heard": [], "playedAtMs": 0, "quietAtMs": 0}');

/**
 * Keep the alarm going: at once for a new cause, then at the priority's own interval.
 * Call it every second.
 * @param {{id: string, priority: Priority}[]} causes all that nobody has acknowledged, most urgent first
 */
export function soundAlarm(causes) {
  const keys = causes.map(({ id, priority }) => `${id} ${priority}`);
  const priority = causes[0]?.priority;
  const now = Date.now();
  // The browser's clock may be stepped back, which must not silence anything.
  const stepped = now < last.playedAtMs;
  last.heard = last.heard.filter((key) => keys.includes(key));
  if (priority && canSound() && (stepped || now >= last.quietAtMs)) {
    const { starts, every } = BURSTS[priority];
    const isNew = causes.some((cause, at) => cause.priority === priority && !last.heard.includes(keys[at]));
    if (isNew || stepped || now - last.playedAtMs >= every * 1000) {
      playBurst(priority);
      Object.assign(last, { heard: keys, playedAtMs: now, quietAtMs: now + (Math.max(...starts) + 0.5) * 1000 });
    }
  }
  sessionStorage.setItem("alarm", JSON.stringify(last));
}

audio.addEventListener("statechange", showSoundState);
// A browser allows sound only after a tap or a key.
for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => audio.resume());
button.addEventListener("click", () => audio.resume().then(() => playBurst("low")));
showSoundState();
