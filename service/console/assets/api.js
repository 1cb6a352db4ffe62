// Calls to the public API, with the key if there is one.

import { parse, stringify } from "./json.js";

const KEY_ITEM = "treeserve.key";
let visit = new AbortController();

export const key = {
  get: () => sessionStorage.getItem(KEY_ITEM),
  set: (secret) => sessionStorage.setItem(KEY_ITEM, secret),
  forget: () => sessionStorage.removeItem(KEY_ITEM),
};

/** RFC 9457 problem details. */
export class Problem extends Error {
  constructor({ detail, title, status, errors = [] }) {
    super(detail);
    Object.assign(this, { title, status, errors });
  }
}

/** Ends the reads of the page being left. The signal ends with the new page. */
export function beginVisit() {
  visit.abort();
  visit = new AbortController();
  return visit.signal;
}

/** A template tag that escapes what goes into a path. */
export const path = (parts, ...values) =>
  String.raw(parts, ...values.map((value) => encodeURIComponent(value).replace("%40", "@")));

/** `query` is an object; an array repeats its parameter, and an empty value is left out. */
export function address(route, query = {}) {
  const url = new URL(`v1/${route}`, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values ?? ""].flat()) {
      if (value !== "") url.searchParams.append(name, value);
    }
  }
  return url;
}

async function call(method, route, query, body) {
  const headers = new Headers(key.get() ? { Authorization: `Bearer ${key.get()}` } : {});
  if (body)
    headers.set("Content-Type", `application/${body instanceof Blob ? "octet-stream" : "json"}`);
  const signal = method === "GET" ? visit.signal : null;
  const reply = await fetch(address(route, query), { method, headers, body, signal }).catch(
    (error) => {
      if (signal?.aborted) throw error;
      throw new Problem({
        title: "No answer",
        detail: "The service could not be reached. Try again.",
      });
    },
  );
  if (reply.ok) return reply;
  const { status, statusText: title } = reply;
  const problem = new Problem(
    reply.headers.get("Content-Type")?.includes("problem+json")
      ? await reply.json()
      : { status, title, detail: "The service, or a proxy in front of it, gave no reason." },
  );
  if (status === 401) dispatchEvent(new CustomEvent("keyneeded", { detail: problem }));
  throw problem;
}

const data = async (reply) => parse(await (await reply).text());

export const get = (route, query) => data(call("GET", route, query));
export const post = (route, body) => data(call("POST", route, {}, stringify(body)));
export const put = (route, body) => data(call("PUT", route, {}, stringify(body)));
export const remove = (route, query) => call("DELETE", route, query);
export const upload = (route, query, file) => data(call("POST", route, query, file));
export const getFile = async (route, query) => (await call("GET", route, query)).blob();

export async function getAll(route) {
  const items = [];
  let cursor;
  do {
    const page = await get(route, { limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

const quoted = (text) => `'${String(text).replaceAll("'", "'\\''")}'`;

/** The same POST for a POSIX shell. The key is named, never written out. */
export function curlLine(route, body) {
  const header = key.get() ? ' -H "Authorization: Bearer $KEY"' : "";
  return `curl ${quoted(address(route))}${header} -d ${quoted(stringify(body))}`;
}
