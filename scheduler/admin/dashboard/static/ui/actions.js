// The orders that an operator can give about a job.

import { order, server } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { refresh } from "../lib/live.js";
import { redraw } from "../lib/redraw.js";
import { ask } from "./dialog.js";
import { icon } from "./icons.js";
import { toast } from "./toasts.js";

/** The jobs with an order under way. They take no other until it is answered. */
const busy = new Set();

async function give(action, name, details) {
  busy.add(name);
  redraw();
  try {
    toast("good", (await order(action, name, details)).message);
  } catch (error) {
    const doubt = error.code === "unreachable" ? " The order may still have been carried out." : "";
    toast("bad", capital(error.message) + doubt);
  }
  await refresh();
  busy.delete(name);
  redraw();
}

const runNow = {
  action: "trigger", label: "Run now", picture: "play",
  question: (name) => ({ title: `Run “${name}” now?`, text: "This is one extra run. The schedule stays as it is.", confirm: "Run now" }),
};

const resume = {
  action: "resume", label: "Resume", picture: "resume",
  question: (name) => ({ title: `Resume “${name}”?`, text: "Its schedule starts again from now, with no catch-up.", confirm: "Resume" }),
};

const pause = {
  action: "pause", label: "Pause", picture: "pause", alwaysAsk: true,
  question: (name) => ({
    title: `Pause “${name}”?`,
    text: "No firing or retry starts until it is resumed. Active runs go on.",
    fields: h("label.field", "Reason", h("input.input", { name: "reason", maxlength: 200, autocomplete: "off", placeholder: "Shown to whoever finds it paused" })),
    confirm: "Pause",
  }),
};

const cancel = {
  action: "cancel", label: "Cancel", picture: "stop", alwaysAsk: true,
  question: (name) => ({
    title: `Cancel the runs of “${name}”?`,
    text: "Active runs are told to stop. Waiting runs, retries and a backfill are dropped.",
    fields: h("label.option", h("input", { type: "checkbox", name: "force" }),
      h("span", "Force", h("span.sub", "Free the lock without waiting for the handler, which may then overlap the next run."))),
    confirm: "Cancel runs",
    danger: true,
  }),
  details: ({ force }) => ({ force: Boolean(force) }),
};

// Rows move as a list updates, so an order from one is always confirmed by name.
function button(command, name, inList) {
  const onclick = async (event) => {
    if (busy.has(name) || event.detail > 1) return; // a double click is one order
    const answer = inList || command.alwaysAsk ? await ask(command.question(name)) : {};
    if (answer) give(command.action, name, command.details?.(answer) ?? answer);
  };
  const props = { onclick, "aria-disabled": busy.has(name) };
  if (inList) return h("button.button.quiet", { ...props, title: command.label, "aria-label": `${command.label}: ${name}` }, icon(command.picture));
  return h("button.button", { ...props, class: command === runNow && "primary" }, icon(command.picture), command.label);
}

/** Shows the orders that make sense for a job. */
export function jobActions(job, { inList = false } = {}) {
  if (server.readOnly) return null;
  const active = job.running > 0 || job.queued > 0 || Boolean(job.backfill) || ["retrying", "waiting"].includes(job.state);
  const commands = [active && cancel, job.pause ? resume : pause, runNow];
  return h("div.actions", commands.map((command) => command && button(command, job.name, inList)));
}

/** Shows the order that makes sense beside a run. */
export function runAction(run) {
  return !server.readOnly && button(run.status === "running" ? cancel : { ...runNow, alwaysAsk: true }, run.job, false);
}
