// The page and its filters live in the fragment, as in #/runs?status=failed,
// so the server needs no routes and the dashboard works under any prefix.

/** Returns the page's name and its parameters. */
export function route() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { page: page || "overview", params: Object.fromEntries(new URLSearchParams(query)) };
}

/** Returns "?a=1&b=2", leaving out what is empty. */
export function queryString(params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return query && `?${query}`;
}

export const href = (page, params) => `#/${page}${queryString(params)}`;

export const jobHref = (name) => href("job", { name });

/** Returns a link to this page with other filters, from the start of the list. */
export function filteredHref(changes) {
  const { page, params } = route();
  return href(page, { ...params, page: "", ...changes });
}

/** Changes filters without adding to the browser's history. */
export function filter(changes) {
  location.replace(filteredHref(changes));
}
