// The recorder: collects a demonstration's frames as they come, and saves them however the recording ends.

import { download, element } from "./page.js";

const MIN_FRAMES = 2;  // a training sample is a frame and the next one's action

export class Recorder {
  #episode = null;
  #maxFrames = 0;

  start({ episode, max_frames: maxFrames }) {
    this.#episode = episode;
    this.#maxFrames = maxFrames;
    element("saved").hidden = true;
  }

  add(frame) {
    const { frames, hz } = this.#episode;
    frames.push(frame);
    element("recorded").textContent = `Recording: ${(frames.length / hz).toFixed(1)} s of ${this.#maxFrames / hz}`;
  }

  // `cause` is a sentence, if the user did not stop the recording.
  finish(cause = "") {
    const episode = this.#episode;
    if (!episode) return;
    this.#episode = null;
    const isUsable = episode.frames.length >= MIN_FRAMES;
    const name = `vsarena-demo-${episode.created_at.replace("+00:00", "Z").replace(/[-:]/g, "")}-${episode.layout.set}.json`;
    const outcome = isUsable ? `Saved ${episode.frames.length} frames as ${name}` : "The recording was too short to save.";
    if (isUsable) download(name, episode);
    element("recorded").textContent = "";
    element("saved-text").textContent = `${cause} ${outcome}`.trim();
    element("save-again").hidden = !isUsable;
    element("save-again").onclick = () => download(name, episode);
    element("saved").hidden = false;
  }
}
