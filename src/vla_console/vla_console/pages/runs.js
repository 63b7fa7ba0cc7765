// Past runs: the list, and one run's episodes.
import { element, fill, make } from "./page.js";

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
  const { episodes, successes, errors, ci95, llm_match, accuracy } = summary;
  const parts = [`${successes} of ${episodes - errors} succeeded`];
  if (llm_match !== null) parts[0] = `LLM-Match ${llm_match.toFixed(1)}, of ${episodes - errors} answers`;
  else if (accuracy !== null) parts[0] = `${percent(accuracy)} of ${episodes - errors} correct`;
  else if (ci95 && episodes - errors > 1) parts[0] += ` (95% interval ${ci95.map(percent).join(" to ")})`;
  if (errors) parts.push(`${errors} in error`, `so between ${openRange(summary).join(" and ")} of all`);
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

async function showRun(name) {
  const address = encodeURIComponent(name), run = await read(`api/runs/${address}`);
  element("run-name").textContent = name;
  element("run-result").textContent = result(run) + (run.summary || run.problem ? "." : `. \`vla score ${run.path}\` scores it.`);
  element("run-facts").textContent = [
    subject(run) && `${subject(run)}.`,
    run.track && `Track: ${run.track}.`,
    ...Object.entries(run.authors ?? {}).map(([work, who]) => `${work[0].toUpperCase()}${work.slice(1)}: ${who}.`),
    run.departures?.length && `Not the standard protocol: ${run.departures.join(" ")}`,
  ].filter(Boolean).join(" ");
  Object.assign(element("report"), { href: `runs/${address}/report.html`, hidden: !run.report });
  fill(element("episodes"), run.episodes.map((each) => [each.id, each.instruction, each.outcome, each.steps, each.reason]));
  run.episodes.forEach((each, row) => { element("episodes").rows[row].cells[2].className = each.outcome; });
  const unlisted = run.total - run.episodes.length;
  element("unlisted").textContent = unlisted ? `${unlisted} more are in episodes.jsonl.` : "";
}

// `name` is as the address has it. Without one, all runs are listed.
export async function browse(name) {
  await (name ? showRun(decodeURIComponent(name)) : showListing());
  element("listing").hidden = Boolean(name);
  element("run").hidden = !name;
}
