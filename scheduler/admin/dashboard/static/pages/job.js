// One job: why it is not running, when it will, and how it has done.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { SECOND, capital, count, duration, exact, number } from "../lib/format.js";
import { href } from "../lib/route.js";
import { jobActions } from "../ui/actions.js";
import { durations } from "../ui/durations.js";
import { icon } from "../ui/icons.js";
import { card, countdown, empty, facts, notice, scheduleText, sentence, tags, tile, when } from "../ui/parts.js";
import { runTable } from "../ui/runtable.js";
import { badge, strip, tally, tone, word } from "../ui/status.js";

const CHARTED = 60;

export const title = ({ name }) => name;

export async function load({ name }, signal) {
  const [job, history] = await Promise.all([get("jobs/-", { job: name }, signal), get("runs", { job: name, limit: CHARTED }, signal)]);
  return { job, history };
}

export function view({ name }, data) {
  const { job, history } = data ?? {};
  return [
    h("div.heading",
      h("div",
        h("a.crumb", { href: href("jobs") }, icon("chevron"), "Jobs"),
        h("div.title", h("h1", name), job && badge(job.state)),
        job?.description && h("p", job.description)),
      job && jobActions(job)),
    job && [
      why(job),
      job.warnings.map((warning) => notice("warn", "", capital(warning))),
      job.backfill && backfill(job.backfill),
      tiles(job),
      h("div.columns.lopsided", durations(history), schedule(job)),
      card("Recent runs", h("a", { href: href("runs", { job: name }) }, "See all runs"),
        runTable(job.runs, { instead: empty("It has not run yet", "Each firing will be listed here, with its output.") })),
      h("div.columns", settings(job), lastFailure(job)),
    ],
  ];
}

function why(job) {
  if (!job.why.length) return null;
  const colour = job.problem ? (tone(job.state) === "bad" ? "bad" : "warn") : job.running ? "busy" : "idle";
  return notice(colour, "", job.why.map((text) => h("p", sentence(text))));
}

function backfill({ done, total }) {
  return notice("busy", "Backfill", `${number(done)} of ${count(total, "firing")} done.`, h("progress", { max: total, value: done, "aria-label": "Backfill" }));
}

function tiles(job) {
  const { next_at: next, last, last_success: success, failures, recent } = job;
  return h("div.tiles.wordy",
    tile({ label: "Next run", picture: "clock", value: next ? countdown(next) : "None", detail: next ? exact(next) : job.pause ? "It is paused" : "No firing is planned" }),
    tile({
      label: "Last run", picture: "runs", tone: last ? tone(last.status) : "idle", value: last ? word(last.status) : "None",
      detail: last && [when(last.finished_at), `, took ${duration(last.seconds * SECOND)}`],
    }),
    tile({ label: "Last success", picture: "check", value: success ? when(success) : "None", detail: failures ? `${count(failures, "failure")} since` : success && exact(success) }),
    tile({ label: "Recent results", picture: "overview", value: strip(recent), detail: tally(recent) }));
}

function schedule(job) {
  return card("Schedule", h("span.soft", job.timezone),
    h("div.card-body", h("p.english", scheduleText(job)), h("code.tag", job.schedule)),
    h("ol.rows.compact", { "aria-label": job.pause ? "Next times, if it is resumed" : "Next times" },
      job.next.map((time) => h("li", { key: time, class: job.pause && "soft" },
        h("span.grow", when(time, exact)), h("span.soft", job.pause ? "if resumed" : countdown(time))))));
}

function settings({ definition: job, handler, source, replicas }) {
  return card("Settings", h("span.soft", source === "file" ? "From the file" : "A dynamic job"), h("div.card-body", facts([
    ["Handler", h("code", handler)],
    ["Can run on", replicas.join(", ") || "No live replica"],
    ...(job ? policies(job) : []),
  ])));
}

function policies(job) {
  const code = (value) => value && h("code", value);
  const { attempts, backoff, max_backoff: maxBackoff } = job.retry ?? {};
  return [
    ["Overlap", code(job.overlap)],
    ["Misfire", [code(job.misfire), job.misfire === "skip" && ` after ${job.misfire_after}`, job.misfire === "run_all" && `, at most ${job.max_catch_up}`]],
    ["If lost", code(job.on_lost)],
    ["Retry", attempts > 1 ? `${attempts} attempts, waiting ${backoff} and doubling up to ${maxBackoff}` : "None"],
    ["Timeout", job.timeout ?? "None"],
    ["Lease", job.lease],
    ["Jitter", job.jitter],
    ["Starts", job.start && when(job.start, exact)],
    ["Ends", job.end && when(job.end, exact)],
    ["Not during", job.exclude?.join(", ")],
    ["Pool", job.pool],
    ["Requires", tags(job.requires)],
    ["Priority", job.priority],
    ["Args", job.args && h("code", JSON.stringify(job.args))],
  ];
}

function lastFailure({ name, last_failure: run }) {
  if (!run) return card("Last failure", null, empty("None in its history", "Successes never push a failure out of it."));
  return card("Last failure", h("a", { href: href("runs", { job: name, status: run.status }) }, `See all ${run.status} runs`),
    h("div.card-body.stack",
      h("p.soft", `${word(run.status)} `, when(run.finished_at ?? run.scheduled_at), run.replica && ` on ${run.replica}`, run.attempt > 1 && `, attempt ${run.attempt}`),
      h("pre.error.bad", run.error || run.reason),
      run.output && h("pre.output", { tabindex: 0, role: "region", "aria-label": "Output of the last failure" }, run.output)));
}
