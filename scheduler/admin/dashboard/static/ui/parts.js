// Small pieces that several pages use.

import { h } from "../lib/dom.js";
import { exact, relative } from "../lib/format.js";
import { now } from "../lib/live.js";
import { jobHref } from "../lib/route.js";
import { icon } from "./icons.js";

export const brand = () => [h("img", { src: "logo.svg", alt: "", width: 26, height: 26 }), h("span", "solocron")];

export function heading(title, summary, aside) {
  return h("div.heading", h("div", h("h1", title), summary && h("p", summary)), aside);
}

export function card(title, aside, ...body) {
  return h("section.card", { "aria-label": title }, h("header", h("h2", title), aside), body);
}

export function tile({ label, value, detail, picture, tone = "idle", link }) {
  return h(link ? "a.card.tile" : "div.card.tile", { class: tone, href: link },
    h("span.tile-label", icon(picture), label), h("span.tile-value", value), h("span.sub", detail));
}

const noticeIcons = { good: "check", bad: "alert", warn: "alert" };

export function notice(tone, title, text, aside) {
  return h("div.notice", { class: tone, role: tone === "bad" ? "alert" : "status" },
    icon(noticeIcons[tone] ?? "info"), h("div", title && h("strong", title), title && " ", text), aside);
}

export const empty = (title, text) => h("p.empty", h("strong", title), text);

/** Lists [label, value] pairs, leaving out those with no value. */
export function facts(pairs) {
  return h("dl.facts", pairs.map(([label, value]) => Boolean(value) && [h("dt", label), h("dd", value)]));
}

export function tags(labels = {}) {
  const pairs = Object.entries(labels);
  return pairs.length > 0 && h("span.tags", pairs.map(([name, value]) => h("span.tag", `${name}=${value}`)));
}

export function iconButton(picture, label, onclick) {
  return h("button.button.quiet", { title: label, "aria-label": label, onclick }, icon(picture));
}

export const jobLink = (name) => h("a.name", { href: jobHref(name), title: name }, name);

/** Shows a time as "5m ago", or as format says, with the exact time on hover. */
export function when(time, format = (at) => relative(at, now())) {
  return h("time", { datetime: time, title: exact(time) }, format(time));
}

export const none = () => h("span.soft", "–");

/** Shows a time to come. Between its passing and the next update it is "due", not past. */
export const countdown = (time) => when(time, (at) => (Date.parse(at) < now() ? "due" : relative(at, now())));

/** Returns a job's schedule in English, without the zone, which is shown beside it. */
export const scheduleText = (job) => job.schedule_text.replace(` (${job.timezone})`, "");

const TIME_OR_COMMAND = /((?<= )\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ|`(?:trigger|resume|reset|cancel --force|paused: true)`)/;

/** Shows a sentence from the server, with its times in the viewer's zone and its commands as code. */
export function sentence(text) {
  return text.split(TIME_OR_COMMAND).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith("`")) return h("code", part.slice(1, -1));
    return Date.parse(part) ? h("time", { datetime: part, title: part }, exact(part)) : part;
  });
}
