// Line icons on a 16 by 16 grid. They only decorate: the words are beside them.

import { h } from "../lib/dom.js";

const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";

const paths = {
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  jobs: "M5.5 4h9M5.5 8h9M5.5 12h9M2 4h.01M2 8h.01M2 12h.01",
  runs: "M2 8a6 6 0 1 0 1.9-4.4L2 5.5M2 2.5v3h3M8 5v3l2 1.5",
  cluster: "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.75h.01M4.5 11.25h.01",
  play: "M4.5 2.8v10.4L13 8z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  resume: "M3 3.2v9.6M6.5 3.2v9.6L13.5 8z",
  stop: "M4 4h8v8H4z",
  check: "M3 8.5l3.2 3.2L13 4.8",
  cross: "M4 4l8 8M12 4l-8 8",
  alert: "M8 2L1.5 13.5h13zM8 6.5v3M8 11.5h.01",
  info: `${ring}M8 7.5V11M8 5h.01`,
  clock: `${ring}M8 4.75V8l2.25 1.5`,
  ring,
  dash: "M4 8h8",
  skip: "M3 4l4 4-4 4M9 4l4 4-4 4",
  spinner: "M14 8a6 6 0 1 1-6-6",
  chevron: "M6 3.5L10.5 8 6 12.5",
  search: "M7 2.25a4.75 4.75 0 1 0 0 9.5 4.75 4.75 0 0 0 0-9.5zM10.5 10.5L14 14",
  sun: "M8 5.25a2.75 2.75 0 1 0 0 5.5 2.75 2.75 0 0 0 0-5.5zM8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1",
  moon: "M13.8 9.6A6 6 0 0 1 6.4 2.2a6 6 0 1 0 7.4 7.4z",
  exit: "M6 2.5H2.5v11H6M10.5 5l3 3-3 3M13.5 8H6",
};

export function icon(name) {
  return h("svg.icon", { class: `icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: paths[name] }));
}
