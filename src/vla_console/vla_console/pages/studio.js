import { connect, download, element, fill } from "./page.js";
import { View } from "./view.js";

const KEYS = { KeyD: [1, 0, 0], KeyA: [-1, 0, 0], KeyW: [0, 1, 0], KeyS: [0, -1, 0], KeyR: [0, 0, 1], KeyF: [0, 0, -1] };
const FINE = 0.25;
const say = (text) => { element("status").textContent = text; };
const held = new Set();
let view = null, socket = null, driveCommand = null;

try {
  view = new View(element("scene"), { target: [0.16, 0, 0.82], distance: 1.75, yaw: 0.25, pitch: 0.6 });
} catch (error) {
  element("note").textContent = error.message;
}

function show({ shapes, images }) {
  view?.show(shapes);
  element("camera").parentElement.hidden = !images;
  if (!images) return;
  const { width, height, b64 } = images.scene, rgb = atob(b64), picture = new ImageData(width, height);
  for (let at = 0; at < picture.data.length; at++) picture.data[at] = at % 4 === 3 ? 255 : rgb.charCodeAt(at - (at >> 2));
  element("camera").getContext("2d").putImageData(picture, 0, 0);
}

async function showBoard() {
  const [agents, matches] = await Promise.all(["leaderboard", "matches"].map(async (name) => (await fetch(`api/${name}`)).json()));
  fill(element("board"), agents.map((row) => [row.agent, row.rating, `${row.towers} of ${row.matches}`]));
  fill(element("matches"), matches.slice(0, 8).map((row) => [
    row.agent, row.task_completion_score.toFixed(2), row.spatial_accuracy.toFixed(2), row.elo_delta ?? "unrated",
  ]));
}

function watch(message) {
  if (message.type === "spectate_frame") {
    show(message);
    const control = message.kind === "control" ? "control episode, " : "";
    const cubes = message.estimated ? " Cubes are drawn as the camera shows them." : "";
    say(`${message.agent}: ${message.mode} track, ${control}${(message.tick / 60).toFixed(1)} s.${cubes}`);
  } else if (message.type === "spectate_result") {
    const { task_completion_score: done, spatial_accuracy: spatial } = message.scores;
    say(`${message.agent}: ${message.status}, with completion ${done.toFixed(2)} and spatial accuracy ${spatial.toFixed(3)}.`);
    showBoard();
  } else if (message.type === "spectate_error") {
    element("note").textContent = message.message;
  }
}

function drive(message) {
  if (message.type === "frame") {
    show(message);
    const load = message.held ? `, holding ${message.held.replace("block_", "")}` : "";
    const frames = message.recorded === null ? "" : ` Recording frame ${message.recorded} of 300.`;
    say(`Tool at ${message.tool.map((value) => value.toFixed(3)).join(" ")}${load}. Completion ${message.task_completion_score.toFixed(2)}.${frames}`);
  } else if (message.type === "demo") {
    download("vsarena-demo.json", message.episode);
    want({ recording: false });
  } else {
    element("note").textContent = message.message;
  }
}

function want(changes = {}) {
  if (!driveCommand) return;
  const speed = held.has("ShiftLeft") || held.has("ShiftRight") ? FINE : 1;
  const move = [0, 1, 2].map((axis) => speed * [...held].reduce((sum, key) => sum + (KEYS[key]?.[axis] ?? 0), 0));
  Object.assign(driveCommand, changes, { move, layout: element("layout").value });
  element("record").textContent = driveCommand.recording ? "Stop and save" : "Record demo";
  element("reset").disabled = element("layout").disabled = driveCommand.recording;
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(driveCommand));
}

function enter(driving) {
  if (socket) {
    socket.onclose = socket.onmessage = null;
    socket.close();
  }
  driveCommand = driving ? { closed: false, recording: false, resets: 0 } : null;
  element("controls").hidden = !driving;
  element("watch").ariaPressed = !driving;
  element("drive").ariaPressed = driving;
  show({ shapes: [] });
  say(driving ? "" : "Waiting for a match.");
  socket = connect(driving ? "drive" : "spectate", driving ? drive : watch, () => say("The connection is closed."));
  socket.onopen = () => want();
}

element("watch").onclick = () => (!driveCommand?.recording || confirm("Drop the recording?")) && enter(false);
element("drive").onclick = () => (driveCommand && socket.readyState <= WebSocket.OPEN) || enter(true);
element("reset").onclick = () => want({ resets: driveCommand.resets + 1, closed: false });
element("layout").onchange = (event) => { event.target.blur(); want({ closed: false }); };
element("record").onclick = () => want({ recording: !driveCommand.recording, closed: driveCommand.recording && driveCommand.closed });
// Or else the space bar would press the last button again.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("keydown", (event) => {
  if (!driveCommand || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("button, select")) return;
  if (event.code === "Space") event.preventDefault();
  if (event.repeat) return;
  held.add(event.code);
  want(event.code === "Space" ? { closed: !driveCommand.closed } : {});
});
addEventListener("keyup", (event) => { held.delete(event.code); want(); });
addEventListener("blur", () => { held.clear(); want(); });
addEventListener("beforeunload", (event) => driveCommand?.recording && event.preventDefault());

enter(false);
showBoard();
