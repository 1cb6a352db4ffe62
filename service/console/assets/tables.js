// Tables, and the small figures that go in them.

import { get } from "./api.js";
import { action, h, note } from "./dom.js";

const ROWS_AT_ONCE = 50;

/** Columns are [title, cell of a row, "number" to align right]. The first heads its row. */
export function table(label, columns, rows) {
  let shown = 0;
  return growingTable(
    label,
    columns,
    rows.slice(0, ROWS_AT_ONCE),
    rows.length > ROWS_AT_ONCE,
    () => {
      shown += ROWS_AT_ONCE;
      return [rows.slice(shown, shown + ROWS_AT_ONCE), rows.length > shown + ROWS_AT_ONCE];
    },
  );
}

/** A table of one of the API's lists. */
export async function listTable(label, columns, route, whenEmpty) {
  let page = await get(route, { limit: ROWS_AT_ONCE });
  if (!page.items.length) return note(whenEmpty);
  return growingTable(label, columns, page.items, Boolean(page.next), async () => {
    page = await get(route, { limit: ROWS_AT_ONCE, cursor: page.next });
    return [page.items, Boolean(page.next)];
  });
}

function growingTable(label, columns, firstRows, hasMore, nextRows) {
  const line = (row) =>
    h(
      "tr",
      {},
      columns.map(([, cell, className = ""], index) =>
        h(index ? "td" : "th", index ? { className } : { className, scope: "row" }, cell(row)),
      ),
    );
  const titles = columns.map(([title, , className = ""]) =>
    h("th", { scope: "col", className }, title),
  );
  const body = h("tbody", {}, firstRows.map(line));
  const region = h(
    "div.scrolls",
    { role: "region", ariaLabel: label, tabIndex: 0 },
    h("table", {}, h("thead", {}, h("tr", {}, titles)), body),
  );
  const problems = h("div");
  const more = action("Show more", problems, async () => {
    const [rows, goesOn] = await nextRows();
    body.append(...rows.map(line));
    if (!goesOn) region.focus({ preventScroll: true });
    more.hidden = !goesOn;
  });
  return h("div.table", {}, region, hasMore && [more, problems]);
}

/** Headline figures, as [name, value, remark]. */
export const figures = (items) =>
  h(
    "dl.figures",
    {},
    items.map(([name, value, remark]) =>
      h("div", {}, h("dt", {}, name), h("dd", {}, value, remark && h("small", {}, remark))),
    ),
  );

/** A bar for a share from 0 to 1, or if `signed` from -1 to 1. The number goes beside it. */
export function bar(share, signed = false) {
  const length = Math.abs(share || 0) * (signed ? 50 : 100);
  const filled = h(share < 0 ? "span.negative" : "span");
  filled.style.width = `${length}%`;
  if (signed) filled.style.marginLeft = `${share < 0 ? 50 - length : 50}%`;
  return h(signed ? "div.bar.signed" : "div.bar", { ariaHidden: "true" }, filled);
}
