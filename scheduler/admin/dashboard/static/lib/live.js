// Keeps the data of the page in view up to date: one request at a time, and
// none while the tab is hidden or the viewer has paused updates.

import { server } from "./api.js";
import { SECOND } from "./format.js";
import { redraw } from "./redraw.js";

const QUICKEST = 2 * SECOND;
const SLOWEST = 15 * SECOND;
const OVERDUE = 10 * SECOND;

export const live = { data: null, error: null, loadedAt: 0, paused: false };

let load, request, timer;
// Until the first answer, what is shown belongs to the address before this one.
let answered = false;
let waitingSince = Infinity;

/** Follows what loader(signal) returns. With keep, the old data stays until the new arrives. */
export function follow(loader, { keep }) {
  load = loader;
  answered = false;
  live.error = null;
  if (!keep) live.data = null;
  refresh();
}

/** Loads now, and again from time to time. */
export async function refresh() {
  stop();
  const { signal } = (request = new AbortController());
  const started = (waitingSince = Date.now());
  const outcome = await load(signal).then(
    (data) => ({ data, error: null, loadedAt: Date.now() }),
    (error) => (!answered || isRefusal(error) ? { error, data: null } : { error }),
  );
  if (signal.aborted) return;
  answered = true;
  waitingSince = Infinity;
  Object.assign(live, outcome);
  redraw();
  if (live.paused || document.hidden || isSignedOut()) return;
  // A server that is slow to answer is asked less often.
  timer = setTimeout(refresh, Math.min(Math.max(QUICKEST, 5 * (Date.now() - started)), SLOWEST));
}

function stop() {
  clearTimeout(timer);
  request?.abort();
  waitingSince = Infinity;
}

export function setPaused(paused) {
  live.paused = paused;
  if (!paused) refresh();
  else if (answered) stop();
  redraw();
}

const isRefusal = (error) => ["unauthorized", "not_found", "invalid"].includes(error.code);

export const isSignedOut = () => live.error?.code === "unauthorized";

export const isStale = () => Boolean(live.data && (live.error || Date.now() - waitingSince > OVERDUE));

/** Returns the time by the cluster's clock. It stands still with the data, so that no countdown runs on without it. */
export function now() {
  return (live.data && (live.paused || isStale()) ? live.loadedAt : Date.now()) + server.clockAhead;
}

document.addEventListener("visibilitychange", () => {
  if (document.hidden) clearTimeout(timer);
  else if (!live.paused && !isSignedOut()) refresh();
});
