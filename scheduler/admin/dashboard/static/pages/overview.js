// Is anything wrong, what has just run, and what runs next?

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number, zone } from "../lib/format.js";
import { href } from "../lib/route.js";
import { jobActions } from "../ui/actions.js";
import { findingRow } from "../ui/findings.js";
import { card, empty, heading, jobLink, sentence, tile, when } from "../ui/parts.js";
import { badge, legend, strip } from "../ui/status.js";
import { timeline } from "../ui/timeline.js";

const PROBLEMS = 6;

export const title = () => "Overview";

export const load = (_, signal) => get("overview", {}, signal);

export function view(_, overview) {
  return [heading("Overview", overview && verdict(overview)), overview && [tiles(overview), problems(overview), activity(overview)]];
}

function verdict({ jobs, problem_count: problemCount, findings }) {
  if (problemCount) return `${number(problemCount)} of ${count(jobs, "job")} ${problemCount === 1 ? "needs" : "need"} attention.`;
  if (findings.length) return "The cluster needs attention.";
  return jobs ? "Nothing needs attention." : "This namespace has no jobs yet.";
}

function tiles({ jobs, states, running, replicas, findings, problem_count: problemCount }) {
  const clusterTone = !replicas ? "bad" : findings.length ? "warn" : "good";
  return h("div.tiles",
    tile({ label: "Problems", value: number(problemCount), picture: problemCount ? "alert" : "check", tone: problemCount ? "bad" : "good", link: href("jobs", { problems: true }) }),
    tile({ label: "Running", value: number(running), picture: "play", tone: "busy", link: href("runs", { status: "running" }) }),
    tile({ label: "Paused", value: number(states.paused ?? 0), picture: "pause", link: href("jobs", { state: "paused" }) }),
    tile({ label: "Jobs", value: number(jobs), picture: "jobs", link: href("jobs") }),
    tile({ label: "Replicas", value: number(replicas), picture: "cluster", tone: clusterTone, link: href("cluster") }));
}

function problems({ findings, problems: jobs, problem_count: total }) {
  if (!total && !findings.length) return null;
  return card("Needs attention", total > PROBLEMS && h("a", { href: href("jobs", { problems: true, sort: "state" }) }, `See all ${number(total)}`),
    h("ul.rows", findings.map(findingRow), jobs.slice(0, PROBLEMS).map(problemRow)));
}

function problemRow(job) {
  return h("li", { key: job.name },
    h("span.lead", badge(job.state)),
    h("div.grow", jobLink(job.name), h("span.sub", sentence(job.problem ?? ""))),
    h("span.sub.wide-only", job.last_success ? ["Last success ", when(job.last_success)] : "No success yet"),
    h("span.wide-only", strip(job.recent)),
    jobActions(job, { inList: true }));
}

function activity(overview) {
  const { tracks, total } = overview.timeline;
  const colours = legend([["good", "Succeeded"], ["bad", "Failed or lost"], ["warn", "Missed"], ["idle", "Skipped or cancelled"], ["busy", "Running"], ["planned", "Planned"]]);
  return card(`The last hour and the next (${zone()})`, tracks.length > 0 && colours,
    tracks.length ? timeline(overview) : empty("A quiet two hours", "Nothing has run in the last hour, and nothing is due in the next."),
    total > tracks.length && h("p.pager", h("span.soft", `${tracks.length} of ${count(total, "active job")}, problems first`), h("a", { href: href("jobs", { sort: "next" }) }, "See all jobs")));
}
