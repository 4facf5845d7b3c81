// Calls to the admin API.

import { queryString } from "./route.js";
import { token } from "./token.js";

const PATIENCE = 30_000;

/** What the answers so far have told about the server. */
export const server = { namespace: "", readOnly: false, clockAhead: 0 };

export class ApiError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** Returns the body of the answer. */
export async function get(path, params, signal) {
  return (await call(path, params, { signal })).body;
}

/** Returns one page of a list, with what the headers say of the rest. */
export async function list(path, params, signal) {
  const { body, headers } = await call(path, params, { signal });
  return {
    items: body,
    total: Number(headers.get("X-Total-Count")),
    more: headers.get("X-More") === "true",
    partial: headers.get("X-Partial") === "true",
  };
}

/** Gives an order about a job, whose name goes in the query: a browser rewrites a path such as "..". */
export async function order(action, job, details = {}) {
  const request = { method: "POST", body: JSON.stringify(details) };
  return (await call(`jobs/-/${action}`, { job, by: "dashboard" }, request)).body;
}

async function call(path, params, request) {
  const headers = authorization();
  if (request.body) headers.set("Content-Type", "application/json");
  const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE), request.signal].filter(Boolean));
  const response = await fetch(`api/v1/${path}${queryString(params)}`, { ...request, headers, signal }).catch(() => {
    throw new ApiError("unreachable", "The server did not answer.");
  });
  const body = await response.text().then(parse).catch(() => null);
  if (!response.ok || !body) {
    const { code = "unreadable", message = `The answer (status ${response.status}) did not come from solocron's API.` } = body?.error ?? {};
    throw new ApiError(code, message);
  }
  server.readOnly = response.headers.get("X-Read-Only") === "true";
  server.namespace = body.namespace ?? server.namespace;
  if (body.now) server.clockAhead = new Date(body.now) - Date.now();
  return { body, headers: response.headers };
}

// A header holds bytes, and the server compares them with the token's UTF-8.
function authorization() {
  if (!token()) return new Headers();
  const bytes = new TextEncoder().encode(token().replace(/[\0\r\n]/g, ""));
  return new Headers({ Authorization: `Bearer ${String.fromCharCode(...bytes)}` });
}

// A fencing token can have more digits than a number keeps.
function parse(text) {
  return JSON.parse(text, (_, value, context) => (typeof value === "number" && value > Number.MAX_SAFE_INTEGER ? context?.source ?? value : value));
}
