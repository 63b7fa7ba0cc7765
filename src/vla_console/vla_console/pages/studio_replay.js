// Replay mode: plays a stored match in real time. Frames are fetched one at a time, and skipped if they come slowly.

import { element } from "./page.js";
import { getJson, NotFound, RETRY_PERIOD_MS } from "./studio_connection.js";
import { outcomeText, scoresText } from "./studio_results.js";
import { clearScene, setCaption, showScene } from "./studio_stage.js";

const UPDATE_PERIOD_MS = 25;

export class ReplayMode {
  #playback = null;  // of the match on the stage

  constructor() {
    element("play").onclick = () => this.#playback.toggle();
    element("position").oninput = (event) => this.#playback.seek(event.target.valueAsNumber);
  }

  enter(encodedId) {
    clearScene();
    setCaption("Loading the match…");
    this.#playback = new Playback(`api/matches/${encodedId}`);
    this.#playback.run();
  }

  leave() {
    this.#playback.close();
    element("player").hidden = true;
  }
}

class Playback {
  #path;
  #times = null;  // of each frame, in seconds
  #index = 0;
  #shownIndex = null;
  #startedAt = null;  // when frame 0 was due, in milliseconds; null while paused
  #isClosed = false;

  constructor(path) {
    this.#path = path;
  }

  async run() {
    while (!this.#isClosed) {
      let delay = UPDATE_PERIOD_MS;
      try {
        await (this.#times ? this.#update() : this.#load());
      } catch (error) {
        if (error instanceof NotFound) this.#giveUp("Choose a match under Past matches.", "This match is not stored.");
        else if (this.#times && !this.#isClosed) this.seek(this.#index);
        delay = RETRY_PERIOD_MS;
      }
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  }

  close() {
    this.#isClosed = true;
  }

  toggle() {
    if (this.#startedAt !== null) {
      this.seek(this.#index);
      return;
    }
    if (this.#index === this.#times.length - 1) this.#index = 0;
    this.#startedAt = performance.now() - 1000 * this.#times[this.#index];
    this.#showControls();
  }

  // It pauses there.
  seek(index) {
    this.#index = index;
    this.#startedAt = null;
    this.#showControls();
  }

  async #load() {
    const match = await getJson(this.#path);
    if (this.#isClosed) return;
    if (!match.replay) {
      this.#giveUp(match.no_replay_reason, outcomeText(match), scoresText(match));
      return;
    }
    setCaption(`Replay. ${outcomeText(match)}`, scoresText(match));
    this.#times = match.replay.times_s;
    element("position").max = this.#times.length - 1;
    element("player").hidden = false;
    this.toggle();
  }

  async #update() {
    if (this.#startedAt !== null) {
      const elapsed = (performance.now() - this.#startedAt) / 1000;
      this.#index = Math.max(this.#index, this.#times.findLastIndex((time) => time <= elapsed));
      if (this.#index === this.#times.length - 1) this.#startedAt = null;
      this.#showControls();
    }
    const index = this.#index;
    if (index === this.#shownIndex) return;
    const scene = await getJson(`${this.#path}/frames/${index}`);
    if (this.#isClosed) return;
    this.#shownIndex = index;
    showScene(scene);
  }

  #showControls() {
    const label = this.#startedAt === null ? "Play" : "Pause";
    if (element("play").textContent !== label) element("play").textContent = label;
    element("position").value = this.#index;
    element("time").textContent = `${this.#times[this.#index].toFixed(1)} s of ${this.#times.at(-1).toFixed(1)}`;
  }

  #giveUp(placeholder, ...caption) {
    if (this.#isClosed) return;
    this.close();
    element("player").hidden = true;
    clearScene(placeholder);
    setCaption(...caption);
  }
}
