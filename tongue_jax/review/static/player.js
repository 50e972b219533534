// Playing. Where there is sound, it is the clock.

import { address } from "./api.js";
import { byId } from "./dom.js";
import { say } from "./messages.js";
import { goTo } from "./navigation.js";
import { changed, state } from "./state.js";

// In seconds of the recording. Firefox moves the sound's clock in such steps, even when playing slowly.
const CLOCK_STEP = 0.04;
const audio = new Audio();
let run = 0;

export function pause() {
  run++;
  audio.pause();
  state.playing = false;
  changed();
}

/** From the current frame to the last, unless a stretch is given. */
export function play(start, end) {
  const { recording } = state;
  const last = recording.count - 1;
  let time = start ?? recording.clock[state.wanted === last ? 0 : state.wanted];
  let [before, sounding] = [performance.now(), false];
  let [heard, sinceHeard, begun] = [null, 0, false];
  end ??= recording.clock[last];
  pause();
  const own = run;
  state.playing = true;

  /** The sound's clock, carried on between its steps so that no frame is skipped. */
  function soundTime(passed) {
    const { currentTime } = audio;
    begun ||= heard !== null && currentTime > heard;
    sinceHeard = currentTime === heard ? sinceHeard + passed : 0;
    heard = currentTime;
    return heard + Math.min(sinceHeard, CLOCK_STEP);
  }

  function tick() {
    if (own !== run) return;
    const [now, speed] = [performance.now(), Number(byId("speed").value)];
    // Frames may begin before the sound does, and go on after it.
    if (!sounding && recording.sound && recording.timed && time >= 0) {
      sounding = true;
      startSound(recording, time);
    }
    audio.playbackRate = speed;
    const passed = (speed * (now - before)) / 1000;
    const audible = sounding && !audio.paused && !audio.error;
    before = now;
    time = audible ? Math.max(time, soundTime(passed)) : time + passed;
    goTo(recording.rowAt(Math.min(time, end)));
    // The estimate may pass the end of a short label while its sound is still loading.
    if ((time >= end && (begun || !audible)) || !state.playing) pause();
    else requestAnimationFrame(tick);
  }
  tick();
}

function startSound(recording, time) {
  const source = new URL(address("sound", { id: recording.id }), location).href;
  if (audio.src !== source || audio.error) audio.src = source;
  // Playing from the end would start again from the beginning.
  if (time >= audio.duration) return;
  audio.currentTime = time;
  audio.play().catch((error) => {
    if (error.name !== "AbortError") say("note", "The sound could not be played.", { brief: true });
  });
}
