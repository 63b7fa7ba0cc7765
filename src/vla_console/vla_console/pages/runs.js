// Past runs: the list, and one run's episodes.
import { element, make } from "./page.js";

const percent = (share) => `${(100 * share).toFixed(1)}%`;

async function read(path) {
  const reply = await fetch(path);
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

// If every error had scored nothing, and if each had scored in full. Earlier releases' summaries hold no range.
function openRange({ episodes, successes, errors, llm_match, accuracy }) {
  const judged = episodes - errors;
  const total = llm_match !== null ? judged * llm_match / 100 : accuracy !== null ? judged * accuracy : successes;
  const shares = [total / episodes, (total + errors) / episodes];
  return shares.map(llm_match !== null ? (share) => (100 * share).toFixed(1) : percent);
}

function result({ summary, problem }) {
  if (!summary) return problem ?? "Not scored yet";
  const { episodes, successes, errors, stopped, ci95, llm_match, accuracy } = summary;
  const parts = [`${successes} of ${episodes - errors} succeeded`];
  if (llm_match !== null) parts[0] = `LLM-Match ${llm_match.toFixed(1)}, of ${episodes - errors} answers`;
  else if (accuracy !== null) parts[0] = `${percent(accuracy)} of ${episodes - errors} correct`;
  else if (ci95 && episodes - errors > 1) parts[0] += ` (95% interval ${ci95.map(percent).join(" to ")})`;
  if (stopped) parts.push(`${stopped} stopped`);
  if (errors > stopped) parts.push(`${errors - stopped} in error`);
  if (errors) parts.push(`so between ${openRange(summary).join(" and ")} of all`);
  return parts.join(", ");
}

const subject = (run) => [run.goal || run.question || run.suite, run.policy].filter(Boolean).join(" · ");

async function showListing() {
  const { folder, total, runs } = await read("api/runs");
  const count = total > runs.length ? `The latest ${runs.length} of ${total} runs` : total ? "Runs" : "No runs yet";
  element("listed").textContent = `${count} in ${folder}`;
  element("run-rows").replaceChildren(...runs.map((run) => make("tr", {},
    make("td", {}, make("a", { href: `#runs/${encodeURIComponent(run.name)}` }, run.name), make("span", { className: "quiet" }, subject(run))),
    make("td", {}, new Date(1000 * run.changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })),
    make("td", {}, result(run)),
  )));
}

function verdict(run) {
  if (run.summary || run.problem) return `${result(run)}.`;
  return run.has_bags ? `Not scored yet. \`vla score ${run.path}\` scores it.` : "Nothing has run yet.";
}

function episodeRow({ id, instruction, outcome, steps, reason }, report) {
  const name = report ? make("a", { href: `${report}#${encodeURIComponent(id)}`, target: "_blank", rel: "noopener" }, id) : id;
  return make("tr", {}, make("td", {}, name), make("td", {}, instruction), make("td", { className: outcome }, outcome),
    make("td", {}, String(steps)), make("td", {}, reason));
}

async function showRun(name) {
  const address = encodeURIComponent(name), run = await read(`api/runs/${address}`);
  element("run-name").textContent = name;
  element("run-result").textContent = verdict(run);
  element("run-facts").textContent = [
    subject(run) && `${subject(run)}.`,
    run.track && `Track: ${run.track}.`,
    ...Object.entries(run.authors ?? {}).map(([work, who]) => `${work[0].toUpperCase()}${work.slice(1)}: ${who}.`),
    run.departures?.length && `Not the standard protocol: ${run.departures.join(" ")}`,
  ].filter(Boolean).join(" ");
  const report = `runs/${address}/report.html`;
  Object.assign(element("report"), { href: report, hidden: !run.report });
  element("episodes").replaceChildren(...run.episodes.map((episode) => episodeRow(episode, run.report && report)));
  const unlisted = run.total - run.episodes.length;
  element("unlisted").textContent = unlisted ? `${unlisted} more are in episodes.jsonl.` : "";
}

// `name` is as the address has it. Without one, all runs are listed.
export async function browse(name) {
  let shown = name ? "run" : "listing";
  try {
    await (name ? showRun(decodeURIComponent(name)) : showListing());
  } catch (error) {
    element("no-run").textContent = error.message;
    shown = "no-run";
  }
  for (const id of ["listing", "run", "no-run"]) element(id).hidden = id !== shown;
}
