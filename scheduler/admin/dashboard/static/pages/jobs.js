// Every job: its state, its schedule and how it has been doing.

import { list } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { SECOND, capital, count, dayAndTime, duration } from "../lib/format.js";
import { filter, filteredHref, href } from "../lib/route.js";
import { jobActions } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { pager, picker, searchBox, simpleTable, windowOf } from "../ui/lists.js";
import { countdown, empty, heading, jobLink, none, scheduleText, when } from "../ui/parts.js";
import { badge, jobStates, strip, tone, word } from "../ui/status.js";

// By name, rows stay where they are as jobs fire.
const DEFAULT_SORT = "name";

export const title = () => "Jobs";

export function load(params, signal) {
  const { search, state, source, problems, sort = DEFAULT_SORT, reverse } = params;
  return list("jobs", { search, state, source, problems, sort, reverse, ...windowOf(params) }, signal);
}

export function view(params, page) {
  const filtered = Boolean(params.search || params.state || params.source || params.problems);
  return [
    heading("Jobs", page && `${count(page.total, "job")}${filtered ? " found" : ""}`),
    filters(params),
    page && h("section.card",
      page.items.length ? simpleTable("jobs", columns(params), page.items, (job) => job.name) : nothing(filtered, page),
      pager(params, page)),
  ];
}

function filters(params) {
  return h("div.filters",
    searchBox({ "aria-label": "Search jobs", placeholder: "Name, description or handler", value: params.search ?? "", oninput: (event) => filter({ search: event.target.value }) }),
    picker(params, "state", Object.keys(jobStates), word),
    picker(params, "source", ["file", "dynamic"], capital),
    h("button.button.toggle", { "aria-pressed": Boolean(params.problems), onclick: () => filter({ problems: !params.problems }) }, icon("alert"), "Problems only"));
}

function nothing(filtered, { total }) {
  if (total) return null;
  if (filtered) return empty("No job matches", h("a", { href: href("jobs") }, "Clear the filters"));
  return empty("No jobs yet", "Add one to the file and start a replica, or use the apply command.");
}

function columns(params) {
  return [
    { ...sortable(params, "name", "Job"), cell: nameCell },
    { ...sortable(params, "state", "State"), cell: (job) => badge(job.state) },
    { name: "schedule", title: "Schedule", cell: scheduleCell },
    { ...sortable(params, "next", "Next"), cell: (job) => (job.next_at ? [countdown(job.next_at), h("span.sub", dayAndTime(job.next_at))] : none()) },
    { ...sortable(params, "last", "Last"), cell: lastCell },
    { name: "recent", title: "Recent results", cell: (job) => strip(job.recent) },
    { name: "actions", title: h("span.spoken", "Actions"), cell: (job) => jobActions(job, { inList: true }) },
  ];
}

function sortable(params, name, text) {
  const active = (params.sort ?? DEFAULT_SORT) === name;
  return {
    name,
    sorted: active ? (params.reverse ? "descending" : "ascending") : null,
    title: h("a", { href: filteredHref({ sort: name, reverse: active && !params.reverse }) }, text, icon("chevron")),
  };
}

function nameCell(job) {
  const remark = job.problem || job.pause?.reason || job.description;
  return [h("span.clip", jobLink(job.name)), remark && h("span.sub.clip", { title: remark }, remark)];
}

function scheduleCell(job) {
  return [
    h("span.clip", { title: job.schedule_text }, scheduleText(job)),
    h("span.sub.clip", h("code", job.schedule), ` · ${job.timezone}`),
  ];
}

function lastCell({ last }) {
  if (!last) return none();
  const outcome = `${word(last.status)}, ${duration(last.seconds * SECOND)}`;
  return [when(last.finished_at), h("span.sub.clip", { class: tone(last.status) === "bad" && "bad ink" }, outcome)];
}
