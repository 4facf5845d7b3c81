// The one modal question that may be open.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";

let question = null;

/** Resolves to the values of the fields if the viewer confirms, and otherwise to null. */
export function ask({ title, text, fields, confirm, danger }) {
  return new Promise((resolve) => {
    question = { title, text, fields, confirm, danger, resolve };
    redraw();
  });
}

function answer(values) {
  question?.resolve(values);
  question = null;
  // Closing it before it is removed gives the focus back.
  document.querySelector("dialog")?.close();
  redraw();
}

export const closeDialog = () => answer(null);

export function dialog() {
  if (!question) return null;
  const { title, text, fields, confirm, danger } = question;
  const onsubmit = (event) => {
    event.preventDefault();
    answer(Object.fromEntries(new FormData(event.target)));
  };
  return h("dialog", { "aria-labelledby": "question", mounted: (node) => node.showModal(), oncancel: closeDialog },
    h("form", { onsubmit },
      h("h2", { id: "question" }, title),
      h("p.soft", text),
      fields,
      h("div.actions",
        h("button.button", { type: "button", onclick: closeDialog }, "Go back"),
        h("button.button", { class: danger ? "danger" : "primary", autofocus: !fields }, confirm))));
}
