// The results of checks on the store and the cluster.

import { h } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { badge } from "./status.js";

export function findingRow({ severity, subject, detail }) {
  return h("li", h("span.lead", badge(severity)), h("div.grow", h("span.name", capital(subject)), h("span.sub", detail)));
}
