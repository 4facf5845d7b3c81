// Who is alive, who holds what, and what is unsafe.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { SECOND, capital, count, number } from "../lib/format.js";
import { href } from "../lib/route.js";
import { findingRow } from "../ui/findings.js";
import { pager, simpleTable, windowOf } from "../ui/lists.js";
import { card, countdown, empty, heading, jobLink, none, tags, when } from "../ui/parts.js";
import { badge } from "../ui/status.js";

// The doctor questions every node of the store, so it is asked less often.
const CHECK_EVERY = 15 * SECOND;

let checked = { at: 0 };

export const title = () => "Cluster";

export async function load(_, signal) {
  const [replicas, locks, findings] = await Promise.all([get("replicas", {}, signal), get("locks", {}, signal), check(signal)]);
  return { replicas, locks, findings };
}

async function check(signal) {
  if (Date.now() - checked.at > CHECK_EVERY) checked = { findings: await get("doctor", {}, signal), at: Date.now() };
  return checked.findings;
}

export function view(params, data) {
  if (!data) return heading("Cluster");
  const { replicas, locks, findings } = data;
  const alive = replicas.filter((replica) => replica.state === "alive").length;
  return [
    heading("Cluster", `${count(alive, "replica")} alive, ${count(locks.length, "lock")} held.`),
    card("Replicas", null, replicas.length
      ? simpleTable("plain", replicaColumns, replicas, (replica) => `${replica.id} ${replica.joined_at}`)
      : empty("No replica is alive", "Nothing runs until one is started.")),
    card("Doctor", h("span.soft", "Checks of the store and the cluster, the worst first"), h("ul.rows", findings.map(findingRow))),
    lockCard(params, locks),
  ];
}

const replicaColumns = [
  { name: "id", title: "Replica", cell: ({ id, version }) => [h("a.name", { href: href("runs", { replica: id }) }, id), version && h("span.sub", version)] },
  { name: "state", title: "State", cell: (replica) => badge(replica.state) },
  { name: "running", title: "Running", cell: ({ running, max_running: most }) => number(running) + (most ? ` of ${number(most)}` : "") },
  { name: "table", title: "Job table", cell: tableCell },
  { name: "labels", title: "Labels", cell: (replica) => tags(replica.labels) || none() },
  { name: "clock", title: "Clock", cell: ({ skew_seconds: skew }) => (skew ? h("span.warn.ink", `${Math.abs(skew)}s ${skew > 0 ? "ahead" : "behind"}`) : "In step") },
  { name: "joined", title: "Joined", cell: (replica) => when(replica.joined_at) },
];

function tableCell({ table, jobs, outdated, loaded_at: loadedAt, load_error: loadError }) {
  return [
    h("code", table), outdated && h("span.warn.ink", " outdated"),
    h("span.sub", `${count(jobs, "job")}, loaded `, when(loadedAt)),
    loadError && h("span.sub.bad.ink", `Reload failed: ${loadError}`),
  ];
}

const lockColumns = [
  { name: "id", title: "Name", cell: ({ kind, name }) => (kind === "job" ? jobLink(name) : h("span.name", name)) },
  { name: "kind", title: "Kind", cell: (lock) => capital(lock.kind) },
  { name: "holder", title: "Holder", cell: (lock) => lock.holder },
  { name: "token", title: "Fencing token", cell: (lock) => h("code", lock.token) },
  { name: "lease", title: "Lease ends", cell: (lock) => countdown(lock.expires_at) },
];

function lockCard(params, locks) {
  const { offset, limit } = windowOf(params);
  const items = locks.slice(offset, offset + limit);
  return card("Locks", h("span.soft", "A live holder renews its lease before it ends"),
    locks.length ? simpleTable("plain", lockColumns, items, (lock) => `${lock.kind} ${lock.name}`) : empty("No lock is held", "A job's lock is held only while it runs."),
    pager(params, { items, total: locks.length }));
}
