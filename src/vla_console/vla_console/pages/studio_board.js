// The board and the list of past matches. They are polled, since other harnesses and commands write to the board too.

import { element, fill, make } from "./page.js";
import { CONNECTION_LOST, getJson } from "./studio_connection.js";
import { dateText, isWon, matchAddress, ratingChangeText } from "./studio_results.js";
import { setNotice } from "./studio_stage.js";

const POLL_PERIOD_MS = 2000;
const MATCHES_PER_PAGE = 10;
const pageCursors = [];  // for each page that was turned, the id of its last match
let nextCursor = null;
let latestRequest = 0;
let shownJson = "";

export async function watchBoard() {
  await refreshBoard();
  setTimeout(watchBoard, POLL_PERIOD_MS);
}

export async function refreshBoard() {
  const request = ++latestRequest;
  const query = pageCursors.length ? `?before=${encodeURIComponent(pageCursors.at(-1))}` : "";
  let agents, matches;
  try {
    [agents, matches] = await Promise.all([getJson("api/leaderboard"), getJson(`api/matches${query}`)]);
  } catch (error) {
    const isUnreachable = error instanceof TypeError || error.name === "TimeoutError";
    if (request === latestRequest) setNotice("board", isUnreachable ? CONNECTION_LOST : "The board cannot be read. See the harness's log.");
    return;
  }
  if (request !== latestRequest) return;
  setNotice("board", "");
  const json = JSON.stringify([agents, matches, query, location.hash]);
  if (json === shownJson) return;
  shownJson = json;
  showAgents(agents);
  showMatches(matches);
}

function showAgents(agents) {
  const cells = ({ agent, rating, towers, matches }) => (matches ? [agent, rating, `${towers} of ${matches}`] : [agent, "unrated", "–"]);
  fill(element("board"), agents.map(cells));
  element("no-agents").hidden = agents.length > 0;
}

function showMatches(matches) {
  const body = element("matches");
  const focusedAddress = body.contains(document.activeElement) && document.activeElement.hash;
  const page = matches.slice(0, MATCHES_PER_PAGE);
  fill(body, page.map(matchCells));
  [...body.querySelectorAll("a")].find((link) => link.hash === focusedAddress)?.focus({ preventScroll: true });
  nextCursor = matches.length > page.length ? page.at(-1).match_id : null;
  element("no-matches").hidden = matches.length > 0;
  element("pages").hidden = !nextCursor && !pageCursors.length;
  element("newer").ariaDisabled = !pageCursors.length;  // not `disabled`, which would drop the keyboard's focus
  element("older").ariaDisabled = !nextCursor;
}

function matchCells(match) {
  const address = matchAddress(match);
  const link = make("a", { href: address, ariaCurrent: address === location.hash }, match.agent);
  const note = make("small", {}, dateText(match), !match.has_replay && " · no\u00a0replay");
  return [
    make("div", {}, link, note),
    isWon(match) ? "Won" : "Lost",
    match.task_completion_score.toFixed(2),
    match.spatial_accuracy.toFixed(2),
    ratingChangeText(match),
  ];
}

element("newer").onclick = () => {
  pageCursors.pop();
  refreshBoard();
};
element("older").onclick = () => {
  if (nextCursor) pageCursors.push(nextCursor);
  nextCursor = null;
  shownJson = "";
  refreshBoard();
};
