// Ties the address to a page, the page to its data, and both to the screen.

import { get, server } from "./lib/api.js";
import { patch } from "./lib/dom.js";
import { SECOND } from "./lib/format.js";
import { follow, isSignedOut, live } from "./lib/live.js";
import { onRedraw, redraw } from "./lib/redraw.js";
import { route } from "./lib/route.js";
import { setting } from "./lib/settings.js";
import { takeTokenFromLink } from "./lib/token.js";
import * as cluster from "./pages/cluster.js";
import * as job from "./pages/job.js";
import * as jobs from "./pages/jobs.js";
import * as missing from "./pages/missing.js";
import * as overview from "./pages/overview.js";
import * as runs from "./pages/runs.js";
import * as signIn from "./pages/signin.js";
import { closeDialog } from "./ui/dialog.js";
import { closeRuns, followOpenRuns } from "./ui/runtable.js";
import { shell } from "./ui/shell.js";

// A page has title(params), load(params, signal) and view(params, data).
const pages = new Map(Object.entries({ overview, jobs, job, runs, cluster }));

let current;

function navigate() {
  takeTokenFromLink();
  const { page: name, params } = route();
  const before = current;
  const page = pages.get(name) ?? missing;
  current = { page, params };
  const samePage = before?.page === page && before.params.name === params.name;
  closeDialog();
  closeRuns();
  follow((signal) => load(page, params, signal), { keep: samePage });
  draw();
  if (before && !samePage) document.querySelector("main").focus({ preventScroll: true });
  if (!samePage || before.params.page !== params.page) scrollTo(0, 0);
}

async function load(page, params, signal) {
  const [data] = await Promise.all([page.load(params, signal), followOpenRuns(signal)]);
  // The overview tells the namespace and the cluster's time, which every page shows.
  if (!server.namespace) await get("overview", {}, signal);
  return data;
}

function draw() {
  const { page, params } = current;
  const shown = isSignedOut() ? signIn : page;
  document.documentElement.dataset.theme = setting("theme");
  document.title = [shown.title(params), server.namespace, "solocron"].filter(Boolean).join(" · ");
  const content = shown.view(params, live.data);
  patch(document.getElementById("app"), shown === signIn ? content : shell(content));
}

onRedraw(draw);
addEventListener("hashchange", navigate);
addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, dialog *")) return;
  event.preventDefault();
  search.focus();
});
setInterval(() => document.hidden || redraw(), SECOND); // for the countdowns
navigate();
