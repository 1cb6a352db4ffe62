// Versions side by side, and their aliases.

import { get, getAll, path, put } from "./api.js";
import {
  badge,
  card,
  checkbox,
  checkboxField,
  field,
  fill,
  form,
  h,
  input,
  later,
  link,
  note,
  select,
} from "./dom.js";
import { stringify } from "./json.js";
import { listTable, table } from "./tables.js";
import { METHODS, metric, METRICS, NONE, number, time, VALIDATIONS } from "./words.js";

export const aliasBadges = (aliases) =>
  aliases.map((alias) => badge(alias, alias === "live" ? "good" : "plain"));

export async function versionsTab(current) {
  const { model } = current;
  const listVersions = async () => (await getAll(path`models/${model}/versions`)).reverse();
  let versions = await listVersions();
  const boxes = new Map(
    versions.map(({ version, aliases }, index) => [
      version,
      checkbox(index < 2 || version === current.version || aliases.includes("live")),
    ]),
  );
  const [comparison, history, moved] = [h("div.stack"), h("div"), h("p.done", { role: "status" })];
  const compare = () =>
    later(
      sideBySide(
        model,
        [...boxes.keys()].filter((version) => boxes.get(version).checked).reverse(),
      ),
      comparison,
    );

  const alias = input({ required: true, value: "live" });
  const target = select(
    versions.map(({ version, method }) => [version, `${version}: ${METHODS[method]}`]),
    current.version,
  );

  async function moveAlias() {
    const [name, version] = [alias.value.trim(), target.chosen];
    fill(moved);
    if (
      !confirm(
        `Point ${model}@${name} at version ${version}? Its callers get that version at once.`,
      )
    )
      return;
    await put(path`models/${model}/aliases/${name}`, { version });
    versions = await listVersions();
    if (!moved.isConnected) return;
    fill(moved, `${model}@${name} now points at version ${version}.`);
    fill(
      document.getElementById("aliases"),
      aliasBadges(versions.find((each) => each.version === current.version).aliases),
    );
    compare();
    later(moves(model, name), history);
  }

  return [
    card(
      "Compare",
      h(
        "fieldset",
        { onchange: compare },
        h("legend.unseen", {}, "Versions to compare"),
        h(
          "div.checks",
          {},
          versions.map(({ version, method }) =>
            checkboxField([`Version ${version} `, h("small", {}, method)], boxes.get(version)),
          ),
        ),
      ),
      compare(),
    ),
    h(
      "div.halves",
      {},
      card(
        "Release or roll back",
        form(
          "Move the alias",
          moveAlias,
          h(
            "div.fields",
            {},
            field("Alias", alias, "A new name makes an alias."),
            field("Version", target),
          ),
        ),
        moved,
      ),
      card("History", later(moves(model, "live"), history)),
    ),
  ];
}

const moves = (model, alias) =>
  listTable(
    "History",
    [
      ["When", ({ moved_at }) => time(moved_at), "unbroken"],
      ["Alias", () => alias],
      ["From", ({ previous }) => previous ?? NONE, "number"],
      ["To", ({ version }) => version ?? "removed", "number"],
    ],
    path`models/${model}/aliases/${alias}/history`,
    `The alias ${alias} has never moved.`,
  );

async function sideBySide(model, numbers) {
  if (!numbers.length) return note("Tick the versions to compare.");
  const versions = await Promise.all(
    numbers.map((version) => get(path`models/${model}@${version}`)),
  );
  const differ = (read) => new Set(versions.map((version) => stringify(read(version)))).size > 1;
  const metrics = [...new Set(versions.map(({ task }) => task))].flatMap((task) => METRICS[task]);
  const scores = (part) =>
    metrics.map(([name, title, format]) => [
      `${title}, ${part}`,
      ({ report }) => metric(report[part]?.metrics, name, format),
    ]);
  const parameters = [
    ...new Set(versions.flatMap(({ request }) => Object.keys(request?.learner ?? {}))),
  ]
    .filter((name) => name !== "method" && differ(({ request }) => request?.learner[name] ?? null))
    .map((name) => [
      h("code", {}, name),
      ({ request }) => {
        const value = request?.learner[name] ?? NONE;
        return typeof value === "string" ? value : stringify(value);
      },
    ]);
  const rows = [
    ["Method", ({ method }) => METHODS[method]],
    ["Target", ({ target }) => target],
    ["Validation", ({ report }) => VALIDATIONS[report.validation?.method ?? "none"]],
    ...scores("validation"),
    ...scores("training"),
    ["Training rows", ({ report }) => number(report.rows?.used)],
    ["Features", ({ features }) => features.map(({ name }) => name).join(", ")],
    ["Warnings", ({ report }) => report.warnings.map(({ code }) => code).join(", ") || NONE],
    [
      "Dataset",
      ({ request }) =>
        request ? link(path`#/datasets/${request.dataset}`, request.dataset.slice(0, 8)) : NONE,
    ],
    ["Made", ({ created_at }) => time(created_at)],
    ...parameters,
  ];
  const column = (version) => [
    [
      link(path`#/models/${model}@${version.version}`, `Version ${version.version}`),
      " ",
      aliasBadges(version.aliases),
    ],
    ([, read]) => read(version),
  ];
  const basis = ({ target, request }) => [
    target,
    request?.dataset,
    request?.validation,
    request?.seed,
    request?.weight,
  ];
  return [
    differ(basis) &&
      h(
        "p.caution",
        {},
        "These versions differ in dataset, target, weights, validation or seed, so they were not scored alike. ",
        "A small gap between them may be chance.",
      ),
    table(
      "Versions side by side",
      [[h("span.unseen", {}, "Property"), ([title]) => title], ...versions.map(column)],
      rows,
    ),
  ];
}
