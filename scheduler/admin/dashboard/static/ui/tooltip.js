// The label that follows the pointer over a chart. Its text is made only when it is needed.

import { h, patch } from "../lib/dom.js";

const MARGIN = 8;

const box = document.body.appendChild(Object.assign(document.createElement("div"), { className: "tooltip", hidden: true }));

/** Returns the props of a mark. describe() returns a title, then lines of detail. */
export function tooltip(describe) {
  return { onpointerenter: (event) => show(event.currentTarget, describe()) };
}

function show(mark, [title, ...lines]) {
  patch(box, h("strong", title), lines.map((line) => h("span.sub", line)));
  box.hidden = false;
  const { left, width, top } = mark.getBoundingClientRect();
  const furthest = document.documentElement.clientWidth - box.offsetWidth - MARGIN;
  box.style.left = `${Math.max(MARGIN, Math.min(left + (width - box.offsetWidth) / 2, furthest))}px`;
  box.style.top = `${Math.max(MARGIN, top - box.offsetHeight - MARGIN)}px`;
}

// Not on leaving the mark, which an update may have removed.
for (const type of ["pointerover", "scroll", "hashchange", "keydown"]) addEventListener(type, () => (box.hidden = true), { passive: true });
