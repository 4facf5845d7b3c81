// How the states of jobs, runs, replicas and checks look: a word, an icon and a colour.

import { h } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { icon } from "./icons.js";

export const jobStates = {
  ok: ["good", "check"],
  running: ["busy", "spinner"],
  failing: ["bad", "cross"],
  retrying: ["warn", "runs"],
  late: ["warn", "clock"],
  stuck: ["bad", "alert"],
  blocked: ["bad", "stop"],
  damaged: ["bad", "alert"],
  waiting: ["busy", "clock"],
  paused: ["idle", "pause"],
  new: ["idle", "ring"],
  ended: ["idle", "dash"],
};

export const runStatuses = {
  running: jobStates.running,
  succeeded: ["good", "check"],
  failed: ["bad", "cross"],
  lost: ["bad", "alert"],
  missed: ["warn", "clock"],
  cancelled: ["idle", "stop"],
  skipped: ["idle", "skip"],
};

const looks = {
  ...jobStates,
  ...runStatuses,
  alive: ["good", "check"],
  draining: ["warn", "clock"],
  dead: ["bad", "cross"],
  warning: ["warn", "alert"],
  unsafe: ["bad", "alert"],
};

const look = (state) => looks[state] ?? ["idle", "info"];

export const tone = (state) => look(state)[0];

export const word = (state) => (state === "ok" ? "OK" : capital(state));

export const stateIcon = (state) => icon(look(state)[1]);

export const badge = (state) => h("span.badge", { class: tone(state) }, stateIcon(state), word(state));

/** Explains the colours of a chart. */
export function legend(entries) {
  return h("ul.legend", entries.map(([colour, text]) => h("li", { class: colour }, h("span.dot"), text)));
}

/** "18 succeeded, 2 failed" */
export function tally(statuses) {
  return [...Map.groupBy(statuses, String)].map(([status, group]) => `${group.length} ${status}`).join(", ");
}

const STRIP = 20;

/** Shows recent results, the newest on the right. Trouble is taller as well as red. */
export function strip(results) {
  const label = results.length ? `Recent results: ${tally(results)}` : "No results yet";
  const slots = [...Array(Math.max(STRIP - results.length, 0)).fill(null), ...results];
  return h("span.strip", { role: "img", "aria-label": label, title: label }, slots.map((status) => h("i", { class: status && tone(status) })));
}
