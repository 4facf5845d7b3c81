// A list of runs, each of which opens to show its output.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, dayAndTime, duration, exact, zone } from "../lib/format.js";
import { now } from "../lib/live.js";
import { redraw } from "../lib/redraw.js";
import { runAction } from "./actions.js";
import { icon } from "./icons.js";
import { cells, table } from "./lists.js";
import { facts, jobLink, none, when } from "./parts.js";
import { badge } from "./status.js";

const open = new Set();
let shown = [];

const keyOf = (run) => `${run.id} ${run.attempt} ${run.token}`;

/** Returns the milliseconds that a run took, or has taken so far. */
export const took = (run) => Math.max((run.finished_at ? Date.parse(run.finished_at) : now()) - Date.parse(run.started_at), 0);

export function closeRuns() {
  open.clear();
  redraw();
}

function toggle(run) {
  if (!open.delete(keyOf(run))) open.add(keyOf(run));
  redraw();
}

// While a row is open the rows keep their places, or a busy cluster would push
// it off the page while it is being read.
function hold(runs) {
  const fresh = new Map(runs.map((run) => [keyOf(run), run]));
  const trusted = (run) => run.status !== "running" || fresh.has(keyOf(run)) || open.has(keyOf(run));
  shown = open.size ? shown.filter(trusted).map((run) => fresh.get(keyOf(run)) ?? run) : runs;
  for (const run of shown) fresh.delete(keyOf(run));
  return { rows: shown, newer: fresh.size };
}

/** Looks up the open runs that were active, since one that ends may leave the page's list. */
export async function followOpenRuns(signal) {
  const active = shown.filter((run) => run.status === "running" && open.has(keyOf(run)));
  const histories = await Promise.all(active.map(({ job }) => get("runs", { job }, signal)));
  const latest = new Map(histories.flat().map((run) => [keyOf(run), run]));
  shown = shown.map((run) => latest.get(keyOf(run)) ?? run);
}

/** Shows runs, or instead if there are none. */
export function runTable(runs, { withJob, instead }) {
  const { rows, newer } = hold(runs);
  if (!rows.length) return instead;
  const columns = [
    { name: "toggle", title: h("span.spoken", "Details"), cell: toggleButton },
    { name: "status", title: "Status", cell: (run) => badge(run.status) },
    withJob && { name: "job", title: "Job", cell: (run) => h("span.clip", jobLink(run.job)) },
    { name: "due", title: `Due (${zone()})`, cell: (run) => when(run.scheduled_at, dayAndTime) },
    { name: "started", title: "Started", cell: (run) => (run.started_at ? when(run.started_at) : none()) },
    { name: "took", title: "Took", cell: (run) => (run.started_at ? duration(took(run)) : none()) },
    { name: "replica", title: "Replica", cell: (run) => h("span.clip", run.replica || none()) },
    { name: "note", title: "Note", cell: note },
  ].filter(Boolean);
  return [
    table("runs", columns, rows.map((run) => row(run, columns))),
    newer > 0 && h("button.button.primary.newer", { onclick: closeRuns }, `Show ${count(newer, "newer run")}`),
  ];
}

function toggleButton(run) {
  const label = `Details of ${run.job} due ${dayAndTime(run.scheduled_at)}`;
  return h("button.button.quiet", { "aria-expanded": open.has(keyOf(run)), "aria-label": label, onclick: () => toggle(run) }, icon("chevron"));
}

function note(run) {
  const text = [run.count > 1 && count(run.count, "firing"), run.attempt > 1 && `attempt ${run.attempt}`, run.error || run.reason].filter(Boolean).join(" · ");
  return text && h("span.clip.soft", text);
}

function row(run, columns) {
  const onclick = (event) => {
    if (!event.target.closest("a, button") && getSelection().isCollapsed) toggle(run);
  };
  return h("tbody", { key: keyOf(run) },
    h("tr.opens", { onclick }, cells(columns, run)),
    open.has(keyOf(run)) && h("tr.details", h("td", { colspan: columns.length }, details(run))));
}

function details(run) {
  const time = (at) => at && when(at, exact);
  return h("div.run",
    h("div",
      facts([
        ["Run ID", h("code", run.id)],
        ["Due", time(run.scheduled_at)],
        ["Started", time(run.started_at)],
        ["Finished", time(run.finished_at)],
        ["Attempt", run.attempt],
        ["Firings", run.count > 1 && run.count],
        ["Replica", run.replica],
        ["Fencing token", run.token && h("code", run.token)],
        ["Reason", run.reason],
      ]),
      runAction(run)),
    h("div", run.error && h("pre.error.bad", run.error), output(run)));
}

function output(run) {
  if (!run.output) return h("p.no-output", run.status === "running" ? "The output appears here when the run ends." : "No output.");
  // Its end says the most.
  return h("pre.output", { tabindex: 0, role: "region", "aria-label": "Output", mounted: (node) => (node.scrollTop = node.scrollHeight) }, run.output);
}
