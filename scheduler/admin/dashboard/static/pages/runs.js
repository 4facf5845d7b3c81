// The history of all jobs, or of one.

import { get, list } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";
import { filter, href } from "../lib/route.js";
import { pager, picker, searchBox, windowOf } from "../ui/lists.js";
import { empty, heading, notice } from "../ui/parts.js";
import { runTable } from "../ui/runtable.js";
import { runStatuses, word } from "../ui/status.js";

let suggestions = [];
let lookup;

export const title = () => "Runs";

export async function load(params, signal) {
  const { job, status, replica } = params;
  const [page, replicas] = await Promise.all([list("runs", { job, status, replica, ...windowOf(params) }, signal), get("replicas", {}, signal)]);
  return { page, replicas };
}

export function view(params, data) {
  const { page, replicas = [] } = data ?? {};
  const filtered = params.job || params.status || params.replica;
  const instead = filtered
    ? empty("No run matches", h("a", { href: href("runs") }, "Clear the filters"))
    : empty("No runs here", "Each firing is listed, with its output.");
  return [
    heading("Runs", "In progress first, then the newest."),
    h("div.filters",
      searchBox({
        "aria-label": "Filter by job", placeholder: "Job name", list: "job-names", value: params.job ?? "",
        oninput: (event) => suggest(event.target.value), onchange: (event) => filter({ job: event.target.value }),
      }),
      h("datalist", { id: "job-names" }, suggestions.map((name) => h("option", { key: name, value: name }))),
      picker(params, "status", Object.keys(runStatuses), word),
      picker(params, "replica", replicas.map((replica) => replica.id))),
    page?.partial && notice("idle", "Only the most recently active jobs were searched.", "Name a job to search all of its history."),
    page && h("section.card", runTable(page.items, { withJob: true, instead }), pager(params, page)),
  ];
}

async function suggest(search) {
  lookup?.abort();
  if (!search) return filter({ job: "" });
  const { signal } = (lookup = new AbortController());
  // If this fails the name can still be typed, and the page's own update reports the cause.
  const jobs = await get("jobs", { search, sort: "name", limit: 10 }, signal).catch(() => []);
  if (signal.aborted) return;
  suggestions = jobs.map((job) => job.name);
  redraw();
}
