import { connect, element, make } from "./page.js";
import { showObjects, showPicture, showReview } from "./review.js";
import { browse } from "./runs.js";
import { View } from "./view.js";

const MARKS = { completed: "✓", failed: "✕", stopped: "■" };
const ANSWERS = {
  awaiting_approval: ["Approve", "Reject"],
  awaiting_clarification: ["Yes", "No"],
  awaiting_confirmation: ["I have it: let go", "Keep hold"],
};
const DESKS = ["desk", "piper", "piper_emulated"];
const RETRY = 1000, GLANCE = 400;  // ms
const PITCH = 0.5;

let view = null, socket = null, known = {}, asked = null;
const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
const note = (text) => { element("note").textContent = text; };
const capital = (words) => words[0].toUpperCase() + words.slice(1);
const spelt = (word) => capital(word.replaceAll("_", " "));
const may = (power) => Boolean(known.console?.powers.includes(power)) && !known.over;

try {
  view = new View(element("scene"), { target: [0, 0, 0], distance: 2, yaw: 0, pitch: PITCH });
} catch (error) {
  note(error.message);
}

function command(message) {
  note("");
  send(message);
}

function condition() {
  const { present, mission, stopped, over } = known;
  if (socket.readyState !== WebSocket.OPEN) return ["lost", "Not connected"];
  if (over) return ["", "Finished"];
  if (!present?.robot && !present?.missions) return ["asking", "Waiting for the graph"];
  if (stopped) return ["stopped", "Stopped"];
  if (mission?.question) return ["asking", "Waiting for you"];
  if (mission?.running || !may("run")) return ["running", "Running"];
  return present.missions ? ["ready", "Ready"] : ["asking", "Waiting for the mission server"];
}

function showControls() {
  const [tone, words] = condition(), connected = socket.readyState === WebSocket.OPEN;
  const real = Boolean(known.console?.real) || known.robot?.name === "piper";
  Object.assign(element("state"), { className: `badge ${tone}`, textContent: words });
  Object.assign(element("stop"), { hidden: !may("stop"), disabled: !connected });
  Object.assign(element("resume"), { hidden: !may("resume") || !known.stopped, disabled: !connected });
  element("order").hidden = !may("run");
  element("send").disabled = tone !== "ready";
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
  element("status").textContent = `Robot's clock ${moment.time.toFixed(1)} s.${objects} Drag to turn, scroll to zoom.`;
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
  const goals = [...(DESKS.includes(known.robot?.name) ? ["Clean the desk."] : []), ...(known.vocabulary ?? [])];
  const pick = (goal) => () => Object.assign(element("goal"), { value: goal }).focus();
  element("suggestions").replaceChildren(...goals.map((goal) => make("button", { type: "button", onclick: pick(goal) }, goal)));
}

function showMission() {
  const { mission, episode } = known;
  if (!mission) return;
  const planned = mission.running || mission.outcome;
  element("heading").textContent = planned ? mission.goal || (mission.running ? "Planning…" : "") : episode?.instruction ?? "";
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
    // The second half of a double click must not answer a question that has only just appeared.
    element("yes").disabled = true;
    setTimeout(() => { element("yes").disabled = false; }, GLANCE);
  }
  asked = question;
}

function hear(news) {
  if (news.notice) return note(news.notice);
  // A hidden tab draws no frames, so it asks for nothing until it is seen again.
  requestAnimationFrame(() => send({ type: "more" }));
  const before = known;
  known = { ...known, ...news };
  if (news.console) {
    element("title").textContent = capital(news.console.title);
    element("sweep").hidden = news.console.powers.length > 0;
    element("goal").maxLength = news.console.max_goal;
  }
  if (news.robot) showRobot(news.robot, before.robot);
  if (news.robot || news.vocabulary) showSuggestions();
  if (news.moment) showScene();
  if (news.sketch) showSketch(news.sketch);
  if (news.mission || news.episode || news.over) showMission();
  if (news.picture) showPicture(news.picture);
  if (news.objects) showObjects(news.objects, (name, label) => command({ type: "relabel", name, label }));
  showReview(known, may("relabel"));
  if (news.over) element("result").href = `#runs/${encodeURIComponent(news.over)}`;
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
    showReview({}, false);
    showControls();
    setTimeout(open, RETRY);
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
  if (past) browse(run).catch((error) => note(error.message));
}

element("order").onsubmit = (event) => {
  event.preventDefault();
  command({ type: "run", goal: element("goal").value, ask: element("ask").checked });
};
element("yes").onclick = () => command({ type: "answer", id: asked.id, yes: true });
element("no").onclick = () => command({ type: "answer", id: asked.id, yes: false });
element("stop").onclick = () => command({ type: "stop" });
element("resume").onclick = () => command({ type: "resume" });
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && may("stop") && command({ type: "stop" }));
addEventListener("hashchange", route);

open();
route();
