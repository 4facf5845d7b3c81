// Tables, their filters and their pages. The address holds all of their state.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { filter, filteredHref } from "../lib/route.js";
import { icon } from "./icons.js";

export const PAGE = 50;

const LAST_PAGE = 1_000_000;

const pageNumber = (params) => Math.min(Math.max(parseInt(params.page, 10) || 1, 1), LAST_PAGE);

/** Returns the part of a list that the address asks for. */
export const windowOf = (params) => ({ offset: (pageNumber(params) - 1) * PAGE, limit: PAGE });

export function pager(params, { items, total, more }) {
  const page = pageNumber(params);
  const { offset } = windowOf(params);
  const end = offset + items.length;
  const hasNext = more || end < total;
  if (page === 1 && !hasNext) return null;
  const step = (text, to, enabled) =>
    h("a.button", { href: enabled && filteredHref({ page: to > 1 && to }), "aria-disabled": !enabled }, text);
  return h("nav.pager", { "aria-label": "Pages of the list" },
    h("span.soft", items.length ? `${number(offset + 1)}–${number(end)}${total ? ` of ${number(total)}` : ""}` : "Past the end of the list"),
    h("div.actions", step("Previous", items.length ? page - 1 : 1, page > 1), step("Next", page + 1, hasNext)));
}

/** A column has a name, which is its class, a title, and cell(item). */
export function table(kind, columns, rows) {
  return h("table", { class: kind },
    h("thead", h("tr", columns.map(({ name, title, sorted }) => h("th", { class: `col-${name}`, scope: "col", "aria-sort": sorted }, title)))),
    rows);
}

export function cells(columns, item) {
  return columns.map(({ name, title, cell }) =>
    h("td", { class: `col-${name}`, "data-title": typeof title === "string" && title }, cell(item)));
}

export function simpleTable(kind, columns, items, key) {
  return table(kind, columns, h("tbody", items.map((item) => h("tr", { key: key(item) }, cells(columns, item)))));
}

export function searchBox(props) {
  return h("div.search", icon("search"),
    h("input.input", { type: "search", autocomplete: "off", autocapitalize: "none", spellcheck: "false", ...props }));
}

/** Picks one of choices, or none, as the filter called name. */
export function picker(params, name, choices, text = String) {
  const value = params[name] ?? "";
  return h("select.input", { name, value, "aria-label": `Filter by ${name}`, onchange: (event) => filter({ [name]: event.target.value }) },
    h("option", { value: "" }, `Any ${name}`),
    [...new Set([...choices, value])].filter(Boolean).map((choice) => h("option", { key: choice, value: choice }, text(choice))));
}
