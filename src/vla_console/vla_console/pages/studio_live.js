// Live mode: follows one match under way, and then shows how it ended.

import { element, make } from "./page.js";
import { getJson, NotFound, ReconnectingSocket } from "./studio_connection.js";
import { matchAddress, outcomeText, scoresText } from "./studio_results.js";
import { setCaption, showScene } from "./studio_stage.js";

const RESULT_DISPLAY_MS = 4000;  // before the next match takes the view
const SLOW_ANSWER_S = 3;
const SHORT_ID_LENGTH = 4;  // enough to tell one agent's matches apart

export class LiveMode {
  #task;
  #socket;
  #isActive = false;
  #matches = [];  // under way
  #followed = null;  // one of them
  #frame = null;  // its latest
  #viewVersion = 0;  // changes with what the stage shows, so that a late response is dropped
  #resultShownUntil = 0;

  constructor(task, onBoardChange) {
    this.#task = task;
    this.#socket = new ReconnectingSocket("spectate", {
      onConnect: () => this.#subscribe(),
      onMessage: (message) => {
        if (message.type === "spectate_matches") this.#updateMatches(message.matches);
        if (message.type === "spectate_frame") this.#showFrame(message);
        if (message.type === "spectate_result") onBoardChange();
      },
      onDisconnect: () => this.#showDisconnected(),
    });
    this.#socket.open();
  }

  enter() {
    this.#isActive = true;
    this.#resultShownUntil = 0;
    showScene(this.#task.scene);
    setCaption("Waiting for a match.", "This is the public layout. Replay a past match, or choose Drive to try the task yourself.");
    this.#follow(this.#followed ?? this.#matches[0] ?? null);
  }

  leave() {
    this.#isActive = false;
    this.#follow(null);
  }

  #follow(match) {
    this.#followed = match;
    this.#frame = null;
    this.#viewVersion++;
    this.#subscribe();
    this.#markFollowed();
  }

  #subscribe() {
    this.#socket.send({ type: "watch", match_id: this.#followed?.match_id ?? null });
  }

  #updateMatches(matches) {
    this.#listMatches(matches);
    if (!this.#isActive) return;
    if (!this.#followed) {
      if (matches.length && performance.now() >= this.#resultShownUntil) this.#follow(matches[0]);
      return;
    }
    const current = matches.find((match) => match.match_id === this.#followed.match_id);
    if (current) {
      this.#followed = current;
      this.#captionFrame();
    } else {
      this.#showEnding(this.#followed);
    }
  }

  // Buttons are kept while their matches last, so that the focus and a press under way are not lost.
  #listMatches(matches) {
    this.#matches = matches;
    const list = element("live-matches");
    const buttons = [...list.children];
    for (const button of buttons) {
      if (!matches.some((match) => match.match_id === button.value)) button.remove();
    }
    for (const match of matches) {
      if (!buttons.some((button) => button.value === match.match_id)) list.append(this.#matchButton(match));
    }
    element("no-live").hidden = matches.length > 0;
    this.#markFollowed();
  }

  #matchButton(match) {
    const onclick = () => {
      this.#follow(match);
      if (!this.#isActive) location.hash = "";
    };
    return make("button", { value: match.match_id, onclick }, `${match.agent} · ${match.match_id.slice(0, SHORT_ID_LENGTH)}`);
  }

  #markFollowed() {
    for (const button of element("live-matches").children) button.ariaPressed = button.value === this.#followed?.match_id;
  }

  #showFrame(frame) {
    if (!this.#isActive || frame.match_id !== this.#followed?.match_id) return;
    this.#frame = frame;
    showScene(frame);
    this.#captionFrame();
  }

  #captionFrame() {
    if (!this.#frame) return;
    const { agent, mode, kind, tick, estimated } = this.#frame;
    const elapsed = (tick / this.#task.physics_hz).toFixed(1);
    const waiting = this.#followed.waiting_s;
    const details = [
      `On the ${mode} track.`,
      kind === "control" && "This is the control episode, which is not scored.",
      estimated && "Until the match ends, the cubes are drawn where its picture shows them.",
      waiting >= SLOW_ANSWER_S && `The agent has not answered for ${Math.floor(waiting)} s.`,
    ];
    setCaption(`Live: ${agent}, ${elapsed} s of ${this.#task.time_limits_s[mode]}.`, details.filter(Boolean).join(" "));
  }

  // The board is asked, since a result's message may have been sent while the page was disconnected.
  async #showEnding({ match_id: id, agent }) {
    this.#follow(null);
    this.#resultShownUntil = Infinity;
    const version = this.#viewVersion;
    let caption, scene;
    try {
      const match = await getJson(`api/matches/${id}`);
      const link = match.replay ? make("a", { href: matchAddress(match) }, "Replay") : "no replay";
      caption = [outcomeText(match), `${scoresText(match)} · `, link];
      scene = match.replay && await getJson(`api/matches/${id}/frames/${match.replay.times_s.length - 1}`);
    } catch (error) {
      caption ??= error instanceof NotFound
        ? [`${agent}'s match was abandoned.`, "The agent disconnected, or the harness stopped. The match is not stored or rated."]
        : [`${agent}'s match is over.`, "Its result could not be read. Look for it under Past matches."];
    }
    this.#resultShownUntil = performance.now() + RESULT_DISPLAY_MS;
    if (version !== this.#viewVersion) return;
    if (scene) showScene(scene);
    setCaption(...caption);
  }

  #showDisconnected() {
    this.#listMatches([]);
    element("no-live").hidden = true;
    if (this.#isActive && this.#followed) setCaption(`${this.#followed.agent}'s match is no longer shown live.`);
  }
}
