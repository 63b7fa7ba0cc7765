// The studio's entry: the address selects a mode, which is the live match, a past one (#match/ID), or #drive.

import { element, make } from "./page.js";
import { refreshBoard, watchBoard } from "./studio_board.js";
import { getJson, RETRY_PERIOD_MS } from "./studio_connection.js";
import { DriveMode } from "./studio_drive.js";
import { LiveMode } from "./studio_live.js";
import { ReplayMode } from "./studio_replay.js";
import { setNotice } from "./studio_stage.js";

const MATCH_PREFIX = "#match/";

async function loadTask() {
  for (;;) {
    try {
      const task = await getJson("api/task");
      setNotice("task", "");
      return task;
    } catch {
      setNotice("task", "The harness does not answer. Trying again…");
      await new Promise((resolve) => setTimeout(resolve, RETRY_PERIOD_MS));
    }
  }
}

const task = await loadTask();
const limits = task.time_limits_s;
element("task").append(
  make("b", {}, task.instruction),
  ` An agent has ${limits.vla} s, and sees one small picture (the vla track), or ${limits.state} s and the cubes' poses (the state track).`,
);
element("command").textContent = `VSARENA_API_KEY=any ./vla eval vsarena --policy stacker --arena ws://${location.host}`;

const modes = { live: new LiveMode(task, refreshBoard), replay: new ReplayMode(), drive: new DriveMode() };
let mode = null;

function route() {
  mode?.leave();
  if (location.hash.startsWith(MATCH_PREFIX)) {
    mode = modes.replay;
    mode.enter(location.hash.slice(MATCH_PREFIX.length));
  } else {
    mode = location.hash === "#drive" ? modes.drive : modes.live;
    mode.enter();
  }
  element("watch").ariaPressed = mode === modes.live;
  element("drive").ariaPressed = mode === modes.drive;
  scrollTo(0, 0);
  refreshBoard();
}

element("watch").onclick = () => { location.hash = ""; };
element("drive").onclick = () => { location.hash = "drive"; };
addEventListener("hashchange", route);
route();
watchBoard();
