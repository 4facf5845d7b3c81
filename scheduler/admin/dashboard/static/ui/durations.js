// How long a job's recent attempts took, the newest on the right.

import { h } from "../lib/dom.js";
import { HOUR, MINUTE, SECOND, count, dayAndTime, duration, exact } from "../lib/format.js";
import { card, empty } from "./parts.js";
import { took } from "./runtable.js";
import { tally, tone, word } from "./status.js";
import { tooltip } from "./tooltip.js";

export function durations(runs) {
  const attempts = runs.filter((run) => run.started_at).sort((a, b) => Date.parse(a.started_at) - Date.parse(b.started_at));
  if (!attempts.length) return card("Durations", null, empty("Nothing to chart yet", "Each attempt will be a bar here."));
  const top = axisTop(Math.max(...attempts.map(took)));
  const label = `Durations of the last ${count(attempts.length, "attempt")}: ${tally(attempts.map((run) => run.status))}`;
  return card("Durations", h("span.soft", summary(attempts)),
    h("div.card-body.durations", { role: "img", "aria-label": label },
      h("div.scale", [top, top / 2, 0].map((ms) => h("span", ms ? duration(ms) : "0"))),
      h("div.bars", attempts.map((run) => bar(run, top))),
      h("div.period", h("span", count(attempts.length, "attempt"), " since ", dayAndTime(attempts[0].started_at)), h("span", "Newest"))));
}

function bar(run, top) {
  const describe = () => [`${word(run.status)} · ${duration(took(run))}`, exact(run.started_at), `Attempt ${run.attempt} on ${run.replica}`];
  return h("div", tooltip(describe), h("i", { class: tone(run.status), style: { height: `${(100 * took(run)) / top}%` } }));
}

function summary(attempts) {
  const times = attempts.filter((run) => run.finished_at).map(took).sort((a, b) => a - b);
  if (!times.length) return "";
  const middle = (times.length - 1) / 2;
  const median = (times[Math.floor(middle)] + times[Math.ceil(middle)]) / 2;
  return `Median ${duration(median)} · longest ${duration(times.at(-1))}`;
}

/** Returns a round length of time, whose half is round too, no shorter than longest. */
function axisTop(longest) {
  const unit = [HOUR, MINUTE, SECOND].find((size) => longest > size) ?? 1;
  const power = 10 ** Math.floor(Math.log10(Math.max(longest / unit, 1)));
  return [2, 3, 4, 6, 8, 10].map((n) => n * power * unit).find((top) => top >= longest);
}
