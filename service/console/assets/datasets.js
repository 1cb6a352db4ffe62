// Uploading a table, and reading its profile.

import { get, path, remove, upload } from "./api.js";
import {
  announce,
  asOptions,
  badge,
  card,
  deletion,
  disclosure,
  field,
  form,
  h,
  heading,
  input,
  later,
  link,
  select,
  warningList,
} from "./dom.js";
import { listTable, table } from "./tables.js";
import { count, datasetName, NONE, number, percent, time } from "./words.js";

const FLAGS = { empty: "empty", constant: "constant", id_like: "like an id" };

export async function datasetsPage() {
  const list = await listTable(
    "Datasets",
    [
      ["Name", (dataset) => link(path`#/datasets/${dataset.id}`, datasetName(dataset))],
      ["Rows", ({ rows }) => number(rows), "number"],
      ["Columns", ({ columns }) => number(columns.length), "number"],
      ["Warnings", ({ warnings }) => warnings.length || NONE, "number"],
      ["Uploaded", ({ created_at }) => time(created_at), "unbroken"],
    ],
    "datasets",
    "Nothing has been uploaded yet.",
  );
  return [
    heading("Datasets", "The tables that models learn from. An upload never changes."),
    card("Upload a file", uploadForm()),
    card("Uploaded", list),
  ];
}

function readingOptions() {
  const choice = (options) => select([["", "Detect"], ...options]);
  return [
    [
      "decimal",
      "Decimal mark",
      choice([
        [".", "Point: 1,234.5"],
        [",", "Comma: 1.234,5"],
      ]),
    ],
    [
      "date_order",
      "Date order",
      choice([
        ["dmy", "Day, month, year"],
        ["mdy", "Month, day, year"],
        ["ymd", "Year, month, day"],
      ]),
    ],
    ["missing", "Cells that mean missing", input({ placeholder: "NA,-999" })],
    ["format", "Format", choice(asOptions(["csv", "xlsx", "json", "parquet"]))],
    [
      "separator",
      "Separator",
      choice([
        [",", "Comma"],
        [";", "Semicolon"],
        ["tab", "Tab"],
        ["|", "Bar"],
      ]),
    ],
    ["encoding", "Encoding", input({ placeholder: "Detect" })],
    ["sheet", "Sheet", input()],
    ["header_line", "Header line", input({ type: "number", min: 0, placeholder: "Detect" })],
  ];
}

function uploadForm() {
  const name = input();
  const file = input({ type: "file", required: true });
  let suggestedName = "";
  file.onchange = () => {
    if (name.value !== suggestedName) return;
    const stem = file.files[0]?.name.replace(/\.[^.]*$/, "") ?? "";
    name.value = suggestedName = stem
      .replace(/[^\w.-]+/g, "-")
      .replace(/^[_.-]+/, "")
      .slice(0, 100);
  };
  const options = readingOptions();
  const more = disclosure(
    "How to read the file",
    h(
      "div.fields",
      {},
      options.map(([option, label, control]) => field(label, control, `?${option}=`)),
    ),
  );

  async function send() {
    const query = options.map(([option, , control]) => [option, control.chosen ?? control.value]);
    announce("Uploading");
    try {
      const dataset = await upload(
        "datasets",
        { name: name.value, ...Object.fromEntries(query) },
        file.files[0],
      );
      if (file.isConnected) location.hash = path`#/datasets/${dataset.id}`;
    } catch (problem) {
      const [, , askedFor] =
        options.find(([option]) => problem.message.includes(`?${option}=`)) ?? [];
      more.open ||= Boolean(askedFor);
      askedFor?.focus();
      throw problem;
    }
  }

  return form(
    "Upload",
    send,
    h(
      "div.fields.wide",
      {},
      field("File", file, "CSV, Excel (xlsx), JSON or Parquet"),
      field("Name", name, "Optional. A name means its newest upload."),
    ),
    more,
  );
}

export async function datasetPage(id) {
  const dataset = await get(path`datasets/${id}`);
  const { rows, columns } = dataset;
  const size = `${count(rows, "row")} · ${count(columns.length, "column")}`;
  const problems = h("div");
  return [
    heading(
      datasetName(dataset),
      `${size} · uploaded ${time(dataset.created_at)}`,
      h(
        "div.row",
        {},
        h("a.button.primary", { href: path`#/datasets/${dataset.id}/train` }, "Train a model"),
        deletion(
          "Delete the dataset",
          `Delete ${datasetName(dataset)}? Its models go on predicting, but lose their pictures of it.`,
          problems,
          () => remove(path`datasets/${dataset.id}`),
          "#/datasets",
        ),
      ),
    ),
    problems,
    warningList(dataset.warnings),
    card(
      "Profile",
      table(
        "Profile",
        [
          ["Column", ({ name }) => name],
          ["Kind", kindOf, "unbroken"],
          [
            "Missing",
            ({ missing }) => (missing ? `${number(missing)} (${percent(missing / rows)})` : NONE),
            "number",
          ],
          ["Distinct", ({ distinct }) => number(distinct), "number"],
          ["Values", valuesOf, "prose"],
        ],
        columns,
      ),
    ),
    card("First rows", later(firstRows(dataset))),
  ];
}

const kindOf = ({ kind, flag, invalid }) => [
  kind,
  flag && badge(FLAGS[flag], "caution"),
  invalid && badge(`${number(invalid.count)} invalid`, "bad"),
];

function valuesOf({ min, max, quantiles, earliest, latest, commonest, distinct }) {
  if (earliest) return `${earliest} to ${latest}`;
  if (min !== null) return `${number(min)} to ${number(max)}, median ${number(quantiles["0.5"])}`;
  const levels = commonest.slice(0, 5);
  return [
    levels.map(({ level, count }) =>
      h("span.level", {}, String(level), " ", h("small", {}, number(count))),
    ),
    levels.length > 0 &&
      distinct > levels.length &&
      h("small", {}, `and ${number(distinct - levels.length)} more`),
  ];
}

async function firstRows({ id, columns }) {
  const { items } = await get(path`datasets/${id}/rows`, { limit: 8 });
  const cell = (name) => (row) => String(row[name] ?? NONE);
  return table(
    "First rows",
    columns.map(({ name, kind }) => [name, cell(name), kind === "numeric" ? "number" : "plain"]),
    items,
  );
}
