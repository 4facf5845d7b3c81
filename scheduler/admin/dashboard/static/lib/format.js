// Times, durations and counts as people read them.

import { setting } from "./settings.js";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const localZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** Returns the name of the zone in which times are shown. */
export const zone = () => (setting("zone") === "local" ? localZone : "UTC");

const formatters = new Map();

function fields(time) {
  const timeZone = zone();
  if (!formatters.has(timeZone)) {
    const digits = "2-digit";
    formatters.set(timeZone, new Intl.DateTimeFormat("en-US", {
      timeZone, timeZoneName: "short", hourCycle: "h23", weekday: "short", year: "numeric", month: "short",
      day: "numeric", hour: digits, minute: digits, second: digits,
    }));
  }
  return Object.fromEntries(formatters.get(timeZone).formatToParts(new Date(time)).map((part) => [part.type, part.value]));
}

/** "14:05" */
export function clock(time) {
  const { hour, minute } = fields(time);
  return `${hour}:${minute}`;
}

/** "3 Jan 14:05:00" */
export function dayAndTime(time) {
  const { day, month, hour, minute, second } = fields(time);
  return `${day} ${month} ${hour}:${minute}:${second}`;
}

/** "Sun 3 Jan 2027, 14:05:00 UTC" */
export function exact(time) {
  const { weekday, day, month, year, hour, minute, second, timeZoneName } = fields(time);
  return `${weekday} ${day} ${month} ${year}, ${hour}:${minute}:${second} ${timeZoneName}`;
}

const units = [[DAY, "d"], [HOUR, "h"], [MINUTE, "m"], [SECOND, "s"]];

/** "1h 5m": the largest unit that fits and the one below it. */
export function span(ms) {
  const index = units.findIndex(([size]) => ms >= size);
  if (index < 0) return "0s";
  const [[size, unit], [smaller, smallerUnit] = []] = units.slice(index);
  const rest = Math.floor((ms % size) / smaller);
  return `${Math.floor(ms / size)}${unit}${rest ? ` ${rest}${smallerUnit}` : ""}`;
}

/** How long a run took: "340ms", "4.2s", "1m 5s". */
export function duration(ms) {
  if (ms > 0 && ms < 1) return `${Number(ms.toPrecision(1))}ms`;
  if (ms < SECOND) return `${Math.floor(ms)}ms`;
  if (ms < 10 * SECOND) return `${Math.floor(ms / 100) / 10}s`;
  return span(ms);
}

/** "in 5m" or "2h 10m ago". Seconds are dropped from a minute on. */
export function relative(time, now) {
  const ahead = new Date(time) - now;
  const distance = Math.abs(ahead);
  if (distance < SECOND) return "now";
  const text = span(distance < MINUTE ? distance : distance - (distance % MINUTE));
  return ahead > 0 ? `in ${text}` : `${text} ago`;
}

export const number = (n) => n.toLocaleString("en-US");

/** "1 job", "1,200 jobs" */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
