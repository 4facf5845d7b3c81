// Shown in place of any page for as long as the API refuses the token.

import { h } from "../lib/dom.js";
import { refresh } from "../lib/live.js";
import { redraw } from "../lib/redraw.js";
import { keepToken, token } from "../lib/token.js";
import { brand, notice } from "../ui/parts.js";

let trying = false;

export const title = () => "Sign in";

export function view() {
  return h("main.gate", { key: "gate" }, h("form.card", { onsubmit },
    h("div.brand", brand()),
    h("div", h("h1", title()), h("p.soft", "Enter the cluster's ", h("code", "admin.token"), ".")),
    Boolean(token()) && !trying && notice("bad", "", "That token was not accepted."),
    h("label.field", "Token", h("input.input", { name: "token", type: "password", required: true, autocomplete: "current-password", mounted: (node) => node.focus() })),
    h("label.option", h("input", { name: "remember", type: "checkbox" }), "Stay signed in on this device"),
    h("button.button.primary", { "aria-disabled": trying }, "Sign in")));
}

async function onsubmit(event) {
  event.preventDefault();
  const form = new FormData(event.target);
  keepToken(form.get("token").trim(), form.has("remember"));
  trying = true;
  redraw();
  await refresh();
  trying = false;
  redraw();
}
