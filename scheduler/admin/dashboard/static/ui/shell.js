// What surrounds every page: navigation, the viewer's switches, and word of stale data.

import { server } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, exact, zone } from "../lib/format.js";
import { isStale, live, now, refresh, setPaused } from "../lib/live.js";
import { href, route } from "../lib/route.js";
import { choose, setting, theme } from "../lib/settings.js";
import { forgetToken, token } from "../lib/token.js";
import { dialog } from "./dialog.js";
import { icon } from "./icons.js";
import { brand, iconButton, notice } from "./parts.js";
import { toasts } from "./toasts.js";

export function shell(content) {
  const { page } = route();
  return [
    h("button.button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to content"),
    h("header.top", h("div.top-inner",
      h("a.brand", { href: href("overview"), "aria-label": "solocron" }, brand(),
        server.namespace && h("span.tag.clip", { title: "Namespace" }, server.namespace),
        server.readOnly && h("span.tag.clip", "read-only")),
      navigation(page === "job" ? "jobs" : page),
      h("div.tools", liveSwitch(), zoneSwitch(), themeSwitch(), token() && iconButton("exit", "Sign out", signOut)))),
    h("main", { key: page, tabindex: -1, class: isStale() && "stale", "aria-busy": !live.data && !live.error },
      freshness(),
      content,
      !live.data && !live.error && h("p.empty", "Loading…"),
      live.data && h("p.sub", `Times are in ${zone()}.`)),
    dialog(),
    toasts(),
  ];
}

function navigation(section) {
  return h("nav.nav", { "aria-label": "Pages" }, ["overview", "jobs", "runs", "cluster"].map((name) =>
    h("a", { href: href(name), "aria-current": name === section ? "page" : null }, icon(name), capital(name))));
}

function liveSwitch() {
  const [tone, word] = live.paused ? ["idle", "Paused"] : isStale() ? ["warn", "Stale"] : ["good", "Live"];
  const hint = live.paused ? "Resume updates" : "Pause updates";
  return h("button.button.quiet", { class: tone, title: hint, "aria-label": `${word}. ${hint}`, onclick: () => setPaused(!live.paused) },
    h("span.dot"), word);
}

function zoneSwitch() {
  const option = (value, label) =>
    h("button", { "aria-pressed": setting("zone") === value, onclick: () => choose("zone", value) }, label);
  return h("div.switch", { role: "group", "aria-label": "Time zone", title: `Times are in ${zone()}` }, option("utc", "UTC"), option("local", "Local"));
}

function themeSwitch() {
  const [other, picture] = theme() === "dark" ? ["light", "sun"] : ["dark", "moon"];
  return iconButton(picture, `Use the ${other} theme`, () => choose("theme", other));
}

// A reload leaves nothing of the cluster in the page.
function signOut() {
  forgetToken();
  location.reload();
}

function freshness() {
  const retry = h("button.button", { onclick: () => refresh() }, "Try again");
  const problem = live.error ? capital(live.error.message) : "The server is slow to answer.";
  if (isStale()) return notice("warn", `This data is stale: it is from ${exact(now())}.`, problem, retry);
  if (live.error) return notice("bad", "This page could not be loaded.", problem, retry);
  if (live.paused && live.data) return notice("idle", "Updates are paused.", `This is how things stood on ${exact(now())}.`);
  return null;
}
