// What became of an order. Good news leaves by itself; bad news waits to be read.

import { h } from "../lib/dom.js";
import { SECOND } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";
import { iconButton, notice } from "./parts.js";

const MOST = 4;

let shown = [];
let serial = 0;

export function toast(tone, text) {
  const id = ++serial;
  shown = [...shown, { id, tone, text }].slice(-MOST);
  if (tone === "good") setTimeout(dismiss, 6 * SECOND, id);
  redraw();
}

function dismiss(id) {
  shown = shown.filter((item) => item.id !== id);
  redraw();
}

export function toasts() {
  return h("div.toasts", { "aria-live": "polite" }, shown.map(({ id, tone, text }) =>
    h("div", { key: id }, notice(tone, "", text, iconButton("cross", "Dismiss", () => dismiss(id))))));
}
