// A stored match, in words. The protocol's status "completed" says only that the match ran to its end.

const LOSS_REASONS = {
  "policy.task_incomplete": "time ran out",
  "policy.timeout": "it stopped answering",
  "protocol.invalid_action": "too many of its actions were invalid",
};
const DATE_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const isWon = (match) => match.status === "completed" && match.task_completion_score >= 1;
export const dateText = (match) => DATE_FORMAT.format(new Date(match.stored_at));
export const matchAddress = (match) => `#match/${encodeURIComponent(match.match_id)}`;

export function ratingChangeText({ elo_delta: change }) {
  if (change === null) return "unrated";
  return change > 0 ? `+${change}` : `${change}`;
}

export function outcomeText(match) {
  if (isWon(match)) return `${match.agent} won: it built the tower.`;
  const fallback = match.status === "completed" ? "it built no tower" : "the match ended early";
  return `${match.agent} lost: ${LOSS_REASONS[match.replay?.ending] ?? fallback}.`;
}

export function scoresText(match) {
  return [
    dateText(match),
    `${match.mode} track`,
    match.replay && `${match.replay.layout.replace("_", "-")} layout`,
    `completion ${match.task_completion_score.toFixed(2)}`,
    `accuracy ${match.spatial_accuracy.toFixed(2)}`,
    match.elo_delta === null ? "unrated" : `rating ${ratingChangeText(match)}`,
  ].filter(Boolean).join(" · ");
}
