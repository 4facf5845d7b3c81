// What a viewer has chosen, remembered by the browser.

import { redraw } from "./redraw.js";

const defaults = { zone: "utc", theme: "" };

export const setting = (name) => localStorage.getItem(`solocron.${name}`) ?? defaults[name];

export function choose(name, value) {
  localStorage.setItem(`solocron.${name}`, value);
  redraw();
}

/** Returns "light" or "dark": the viewer's choice, or else the system's. */
export function theme() {
  return setting("theme") || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
}
