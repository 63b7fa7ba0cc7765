// Drive mode: teleoperation of a private table.

import { element } from "./page.js";
import { ReconnectingSocket } from "./studio_connection.js";
import { DrivingKeys } from "./studio_keys.js";
import { Recorder } from "./studio_recorder.js";
import { clearScene, setCaption, showScene } from "./studio_stage.js";

const NEW_TABLE = { closed: false, recording: false, resets: 0 };

export class DriveMode {
  #command = { ...NEW_TABLE, layout: "public" };
  #isConnected = false;
  #wasTableLost = false;  // to a dropped connection, and the user has not acted since
  #recorder = new Recorder();
  #keys = new DrivingKeys({
    onMove: () => this.#act({}),
    onGrip: () => this.#act({ closed: !this.#command.closed }),
  });
  #socket = new ReconnectingSocket("drive", {
    onConnect: () => {
      this.#isConnected = true;
      this.#send({});
    },
    onMessage: (message) => this.#receive(message),
    onDisconnect: () => {
      this.#wasTableLost = true;
      this.#endSession("The connection dropped during the recording.");
    },
  });

  constructor() {
    for (const button of element("layouts").children) {
      button.onclick = () => this.#act({ layout: button.dataset.layout, resets: this.#command.resets + 1, closed: false });
    }
    element("record").onclick = () => this.#act(this.#command.recording ? { recording: false } : { recording: true, closed: false });
    addEventListener("beforeunload", (event) => this.#command.recording && event.preventDefault());
  }

  enter() {
    this.#wasTableLost = false;
    this.#keys.isEnabled = true;
    element("controls").hidden = false;
    element("controls").parentElement.scrollTop = 0;
    clearScene();
    this.#endSession();
    this.#socket.open();
  }

  leave() {
    this.#socket.close();
    this.#endSession("You left Drive during the recording.");
    this.#keys.isEnabled = false;
    element("controls").hidden = true;
  }

  #endSession(cause) {
    this.#isConnected = false;
    this.#recorder.finish(cause);
    Object.assign(this.#command, NEW_TABLE);
    this.#showControls();
    setCaption("Waiting for a table.");
  }

  #act(changes) {
    if (!this.#isConnected) return;
    this.#wasTableLost = false;
    this.#send(changes);
  }

  #send(changes) {
    Object.assign(this.#command, changes);
    this.#socket.send({ ...this.#command, move: this.#keys.move });
    this.#showControls();
  }

  #receive(message) {
    if (message.type === "frame") this.#showFrame(message);
    if (message.type === "demo_start") this.#recorder.start(message);
    if (message.type === "demo_frame") this.#recorder.add(message.frame);
    if (message.type === "demo_end") {
      this.#recorder.finish(this.#command.recording ? "The recording reached its time limit." : "");
      this.#send({ recording: false });
    }
  }

  #showFrame(frame) {
    showScene(frame);
    const { held, tool, task_completion_score: completion } = frame;
    const sentences = [
      this.#wasTableLost && "Reconnected, with a new table.",
      completion >= 1 && "The tower stands: this would win a match.",
      held && `Holding ${held.replace("block_", "")}.`,
      `Completion ${completion.toFixed(2)}.`,
    ];
    const [x, y, z] = tool.map((value) => value.toFixed(3));
    setCaption(sentences.filter(Boolean).join(" "), `Tool at x ${x}, y ${y}, z ${z} m.`);
  }

  #showControls() {
    const { closed, recording, layout } = this.#command;
    element("gripper").ariaPressed = closed;
    element("record").textContent = recording ? "Stop and save" : "Record demo";
    element("record").ariaDisabled = !this.#isConnected;
    for (const button of element("layouts").children) {
      button.ariaPressed = button.dataset.layout === layout;
      button.disabled = recording;
      button.ariaDisabled = !this.#isConnected;
    }
  }
}
