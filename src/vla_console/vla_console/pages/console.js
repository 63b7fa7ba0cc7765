import { connect, element, make, pause } from "./page.js";
import { showObjects, showPicture, showReply, showReview } from "./review.js";
import { browse } from "./runs.js";
import { showOverlayCamera, showTrial } from "./trials.js";
import { View } from "./view.js";

const MARKS = { completed: "✓", failed: "✕", stopped: "■" };
const ANSWERS = {
  awaiting_approval: ["Approve", "Reject"],
  awaiting_clarification: ["Yes", "No"],
  awaiting_confirmation: ["I have it: let go", "Keep hold"],
};
const DESKS = ["desk", "piper", "piper_emulated"];
const RETRY_MS = 1000, DOUBLE_CLICK_MS = 1000;
const PITCH = 0.5;

let view = null, socket = null, known = {}, asked = null;
let last = { text: "", at: 0 };  // the last command
let stoppedBy = "";
const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
const note = (text) => { element("note").textContent = text; };
const capital = (words) => words[0].toUpperCase() + words.slice(1);
const spelt = (word) => capital(word.replaceAll("_", " "));
const may = (power) => Boolean(known.console?.powers.includes(power)) && !known.over;
const isReal = () => Boolean(known.console?.real) || known.robot?.name === "piper";

try {
  view = new View(element("scene"), { target: [0, 0, 0], distance: 2, yaw: 0, pitch: PITCH });
} catch (error) {
  note(error.message);
}

// A double click sends a command once. A stop is always sent.
function command(message) {
  const text = JSON.stringify(message), at = performance.now();
  if (text === last.text && at - last.at < DOUBLE_CLICK_MS && message.type !== "stop") return;
  last = { text, at };
  note("");
  send(message);
}

function stop(cause) {
  stoppedBy = cause;
  command({ type: "stop" });
}

// Esc is the stop, unless a simulated robot is idle and there is an enlarged camera to close.
function escape() {
  const enlarged = document.querySelectorAll('#cameras [aria-pressed="true"]');
  const isIdle = condition()[0] === "ready" && !isReal() && (known.reply || !element("mission").hidden);  // hidden while a goal is on its way
  for (const button of enlarged) button.ariaPressed = "false";
  if (may("stop") && !(enlarged.length && isIdle)) stop("Esc was pressed, which is the stop.");
}

function condition() {
  const { present, mission, stopped, over, trial } = known;
  if (socket.readyState !== WebSocket.OPEN) return ["lost", "Not connected"];
  if (over) return ["", "Finished"];
  if (!present?.robot && !present?.missions) return ["asking", "Waiting for the graph"];
  if (trial?.choices.includes("quit")) return ["asking", "Waiting for you"];
  if (stopped) return ["stopped", "Stopped"];
  if (mission?.question) return ["asking", "Waiting for you"];
  if (mission?.running || !may("run")) return ["running", "Running"];
  return present.missions ? ["ready", "Ready"] : ["asking", "Waiting for the mission server"];
}

function showControls() {
  const [tone, words] = condition(), connected = socket.readyState === WebSocket.OPEN;
  const real = isReal();
  Object.assign(element("state"), { className: `badge ${tone}`, textContent: words });
  Object.assign(element("stop"), { hidden: !may("stop"), disabled: !connected });
  Object.assign(element("resume"), { hidden: !may("resume") || !known.stopped, disabled: !connected });
  Object.assign(element("reset"), { hidden: !may("reset") || real || !known.robot, disabled: tone !== "ready" });
  element("held").hidden = !(known.stopped && may("resume"));
  element("held").textContent = `${stoppedBy} The arm holds until you press Resume.`.trim();
  element("reported").hidden = !(known.scored && known.mission?.outcome && known.console.run) || element("mission").hidden;
  element("order").hidden = !may("run");
  element("send").disabled = tone !== "ready";
  element("look").disabled = tone !== "ready";
  element("ideas").hidden = tone !== "ready" || !element("suggestions").firstChild;
  element("title").className = real ? "real" : "";
  element("ask").disabled = real;
  element("ask").checked ||= real;
  element("live").classList.toggle("stale", !connected || !known.present?.robot);
}

function showScene() {
  const { bodies = [], moment } = known;
  view?.show(bodies.flatMap((solids, index) => solids.map((solid) => ({ ...solid, frame: moment.poses[index] }))));
  const objects = moment.perceived ? " Objects are drawn where the cameras last found them." : "";
  element("status").textContent = `Robot's clock ${moment.time.toFixed(1)} s.${objects} Drag to turn; scroll or pinch to zoom.`;
}

function showSketch(strokes) {
  view?.sketch(strokes.flatMap((stroke) => stroke.mode === "strip" ? [stroke, beads(stroke)] : [stroke]));
  element("legend").hidden = !strokes.length;
}

// WebGL's lines are one pixel wide, which would hide a path among the maps.
function beads({ vertices, size }) {
  const strung = [];
  for (let at = 0; at + 7 < vertices.length; at += 7) {
    const from = vertices.slice(at, at + 7), to = vertices.slice(at + 7, at + 14);
    const count = Math.min(200, 2 * Math.hypot(...[0, 1, 2].map((axis) => to[axis] - from[axis])) / size);
    for (let bead = 0; bead < count; bead++) strung.push(...from.map((value, k) => value + (to[k] - value) * bead / count));
  }
  return { mode: "points", size: 1.4 * size, vertices: strung };
}

function showRobot({ cameras, outlook }, before) {
  if (String(before?.cameras) !== String(cameras) || !before) {
    element("cameras").replaceChildren(...cameras.map((camera) => {
      const onclick = () => { button.ariaPressed = button.ariaPressed !== "true"; };
      const picture = make("img", { id: `camera/${camera}`, alt: `The camera ${camera}` });
      const button = make("button", { hidden: true, onclick }, picture, make("span", {}, camera));
      return button;
    }));
  }
  if (JSON.stringify(before?.outlook) !== JSON.stringify(outlook)) view?.look({ ...outlook, pitch: PITCH });
}

function showSuggestions() {
  const goals = [...(DESKS.includes(known.robot?.name) ? ["Clean the desk."] : []), ...(known.vocabulary ?? [])]
    .filter((goal) => !known.gone?.some((label) => goal.toLowerCase().includes(label.toLowerCase())));
  const pick = (goal) => () => Object.assign(element("goal"), { value: goal }).focus();
  element("suggestions").replaceChildren(...goals.map((goal) => make("button", { type: "button", onclick: pick(goal) }, goal)));
}

function showMission() {
  const { mission, episode } = known;
  if (!mission) return;
  const planned = mission.running || mission.outcome;
  element("heading").textContent = planned ? mission.goal || (mission.running ? "Planning…" : "") : (!may("trial") && episode?.instruction) || "";
  const facts = [mission.reading?.replace(/\.$/, ""), mission.author && `Plan by ${mission.author}`, !known.console.powers.length && episode && `Episode ${episode.id}`];
  element("author").textContent = facts.filter(Boolean).join(". ");
  element("plan").replaceChildren(...Object.entries(mission.steps).map(([number, step]) => {
    const approving = mission.question?.kind === "awaiting_approval" && step.state === "waiting";
    const verdict = [approving && step.detail, step.verdict && `${spelt(step.verdict)}: ${step.reason}`, step.retries && `Try ${step.retries + 1}.`];
    return make("li", { className: step.state }, make("b", { title: step.state }, MARKS[step.state] ?? number),
      make("span", {}, step.instruction), make("small", {}, verdict.filter(Boolean).join(" ")));
  }));
  element("unmet").replaceChildren(...mission.unmet.map((part) => make("li", {}, `Left out: ${part}`)));
  Object.assign(element("outcome"), { hidden: !mission.remark, className: `card ${mission.outcome}` })
    .replaceChildren(make("b", {}, mission.outcome && `${spelt(mission.outcome)}. `), mission.remark);
  showQuestion(may("answer") ? mission.question : null);
}

function showQuestion(question) {
  element("question").hidden = !question;
  if (question && question.id !== asked?.id) {
    element("asked").textContent = question.text;
    [element("yes").textContent, element("no").textContent] = ANSWERS[question.kind];
    pause([element("yes"), element("no")]);
  }
  asked = question;
}

// A notice ends with its cause.
function noteProgress(news, before) {
  const { mission } = news;
  const hasBegun = mission && (mission.running ? !before.mission?.running : mission.plan_id !== before.mission?.plan_id);
  const hasMovedOn = mission && mission.question?.id !== before.mission?.question?.id;
  if (mission || news.scored) element("mission").hidden = false;
  if (known.reply) element("mission").hidden = true;
  if (news.reply) note("");
  if (news.stopped === false) stoppedBy = "";
  if (view && (hasBegun || hasMovedOn || "stopped" in news || news.present)) note("");
}

function hear(news) {
  if (news.notice) return note(news.notice);
  // A hidden tab draws no frames, so it asks for nothing until it is seen again.
  requestAnimationFrame(() => send({ type: "more" }));
  const before = known;
  known = { ...known, ...news };
  noteProgress(news, before);
  if (news.console) {
    element("title").textContent = capital(news.console.title);
    element("sweep").hidden = news.console.powers.length > 0;
    element("goal").maxLength = news.console.max_goal;
  }
  if (news.robot) showRobot(news.robot, before.robot);
  if (news.robot || news.vocabulary || news.gone) showSuggestions();
  if (news.moment) showScene();
  if (news.sketch) showSketch(news.sketch);
  if ("trial" in news) showTrial(news.trial, (answer) => command({ type: "trial", ...answer }));
  if (news["camera/main"] && may("trial")) showOverlayCamera(news["camera/main"]);
  if (news.mission || "episode" in news || news.over) showMission();
  if ("reply" in news) showReply(news.reply);
  if (news.picture) showPicture(news.picture);
  if (news.objects) showObjects(news.objects, (name, label) => command({ type: "relabel", name, label }));
  showReview(known, may("relabel"));
  if (news.over) {
    element("result").href = `#runs/${encodeURIComponent(news.over)}`;
    element("trial").hidden = true;
  }
  if (known.console?.run && known.episode) {
    element("live-report").href = `runs/${encodeURIComponent(known.console.run)}/report.html#${encodeURIComponent(known.episode.id)}`;
  }
  if (news.scored || news.over) route();
  element("over").hidden = !known.over;
  for (const camera of known.robot?.cameras ?? []) {
    const jpeg = news[`camera/${camera}`];
    if (jpeg) Object.assign(element(`camera/${camera}`), { src: `data:image/jpeg;base64,${jpeg}` }).parentElement.hidden = false;
  }
  showControls();
}

function open() {
  socket = connect("live", hear, () => {
    showQuestion(null);
    showTrial(null);
    showReview({}, false);
    showControls();
    setTimeout(open, RETRY_MS);
  });
  socket.onopen = () => {
    known = {};
    send({ type: "more" });
  };
}

function route() {
  const [place, run] = location.hash.slice(1).split("/"), past = place === "runs";
  element("live").hidden = past;
  element("runs").hidden = !past;
  element("to-live").ariaCurrent = past ? null : "page";
  element("to-runs").ariaCurrent = past ? "page" : null;
  if (past) browse(run);
}

element("order").onsubmit = (event) => {
  event.preventDefault();
  element("mission").hidden = true;  // the last one's result is not this goal's
  element("reported").hidden = true;
  element("goal").focus();
  command({ type: "run", goal: element("goal").value, ask: element("ask").checked });
};
element("look").onclick = () => command({ type: "run", goal: "What do you see?" });
element("ask").checked = localStorage.getItem("ask") === "true";
element("ask").onchange = () => localStorage.setItem("ask", element("ask").checked);
// Each of these buttons is about to be hidden or disabled, and would take the focus with it.
// That goes to no control, where a second Enter would start something.
const press = (next, message) => () => {
  element(next).focus();
  command(message());
};
element("yes").onclick = press("heading", () => ({ type: "answer", id: asked.id, yes: true }));
element("no").onclick = press("heading", () => ({ type: "answer", id: asked.id, yes: false }));
element("resume").onclick = press("state", () => ({ type: "resume" }));
element("reset").onclick = press("state", () => ({ type: "reset" }));
element("stop").onclick = () => stop("Stop was pressed.");
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && escape());
addEventListener("hashchange", route);

open();
route();
