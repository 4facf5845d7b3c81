// The last hour and the next, one line for each job.

import { h } from "../lib/dom.js";
import { MINUTE, SECOND, clock, count, duration, exact, zone } from "../lib/format.js";
import { jobLink } from "./parts.js";
import { stateIcon, tone, word } from "./status.js";
import { tooltip } from "./tooltip.js";

const TICK = 15 * MINUTE;
const MARK = 0.62 * MINUTE;
const heights = { bad: 18, warn: 18, idle: 6, planned: 8 };

// It can have thousands of marks, so it is described once for each answer, not each second.
let last = {};

export function timeline(overview) {
  if (last.overview !== overview || last.zone !== zone()) last = { overview, zone: zone(), chart: chart(overview) };
  return last.chart;
}

function chart({ timeline: { from, to, tracks }, now }) {
  const [start, end, present] = [from, to, now].map(Date.parse);
  const scale = { start, x: (time) => `${(100 * (time - start)) / (end - start)}%` };
  const ticks = [];
  for (let tick = Math.ceil(start / TICK) * TICK; tick < end; tick += TICK) ticks.push(tick);
  const roomFor = (tick) => Math.min(Math.abs(tick - present) / 1.5, tick - start, end - tick) > 3 * MINUTE;
  return h("div.timeline",
    h("div.timeline-grid", { "aria-hidden": true },
      h("div.future", { style: { left: scale.x(present) } }, h("span", "Now")),
      ticks.map((tick) => h("div.tick", { key: tick, class: tick % (2 * TICK) !== 0 && "minor", style: { left: scale.x(tick) } },
        roomFor(tick) && h("span", { class: Math.abs(tick - present) < TICK && "minor" }, clock(tick))))),
    h("ul", tracks.map((track) => line(track, scale))));
}

function line({ job, state, past, upcoming }, scale) {
  return h("li", { key: job },
    h("span.track-name", { class: tone(state) }, h("span.ink", { role: "img", title: word(state), "aria-label": word(state) }, stateIcon(state)), jobLink(job)),
    h("svg", { role: "img", "aria-label": inWords(past, upcoming) },
      past.map((firing) => mark(job, firing, scale)),
      upcoming.map((firing) => mark(job, firing, scale))));
}

function mark(job, { at, until, count: firings, status, seconds = 0 }, { start, x }) {
  const colour = status ? tone(status) : "planned";
  const height = heights[colour] ?? 12;
  const began = Date.parse(at);
  // Marks stand for whole minutes; on the minute they are evenly spaced.
  const left = began - (began % MINUTE);
  const ended = until ? Date.parse(until) : began + seconds * SECOND;
  const length = seconds * SECOND > MINUTE ? ended - left : MARK;
  const describe = () => [
    job,
    exact(at),
    [firings > 1 && count(firings, "firing"), status ? `${firings > 1 ? "worst: " : ""}${status}` : "planned", seconds && duration(seconds * SECOND)].filter(Boolean).join(" · "),
  ];
  return h("rect", { key: `${Boolean(status)} ${left}`, class: colour, x: x(left), width: x(start + Math.max(length, MARK)), y: 14 - height / 2, height, rx: 2, ...tooltip(describe) });
}

function inWords(past, upcoming) {
  const firings = (marks) => count(marks.reduce((sum, { count: n }) => sum + n, 0), "firing");
  const trouble = past.findLast(({ status }) => ["bad", "warn"].includes(tone(status)));
  return `${firings(past)} in the last hour${trouble ? `, ${trouble.status} at ${clock(trouble.at)}` : ""}; ${firings(upcoming)} in the next`;
}
