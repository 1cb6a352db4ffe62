// A table with a column for each of a model's versions.

import { get, path } from "./api.js";
import { aliasBadges, h, link, note } from "./dom.js";
import { stringify } from "./json.js";
import { table } from "./tables.js";
import { METHODS, metric, METRICS, NONE, number, time, VALIDATIONS } from "./words.js";

export async function sideBySide(model, numbers) {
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
