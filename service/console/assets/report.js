// What a version scored, what it learnt, and its files.

import { get, getFile, path, post } from "./api.js";
import {
  action,
  card,
  disclosure,
  field,
  form,
  h,
  later,
  link,
  note,
  save,
  select,
  warningList,
} from "./dom.js";
import { labelText, stringify } from "./json.js";
import { pictures } from "./pictures.js";
import { figures, table } from "./tables.js";
import { count, metric, METRICS, number, percent, VALIDATIONS } from "./words.js";

const SINGLE_TREES = ["cart", "ctree"];
const EXPORTS = [
  ["sql", "SQL", SINGLE_TREES],
  ["dot", "Graphviz", SINGLE_TREES],
  ["onnx", "ONNX", ["forest", "boosting"]],
];
const UNUSED_ROWS = {
  held_out: "held out",
  without_target: "without a target",
  without_features: "without any feature",
  without_weight: "without a weight",
};

const numeric = (title, name, format = number) => [title, (row) => format(row[name]), "number"];

export function reportTab(version, route) {
  const { report } = version;
  if (!report) return note("This key may predict, but a report needs the role train.");
  return [
    scores(version),
    warningList(report.warnings),
    report.rules?.length > 0 &&
      card(
        "Rules",
        table(
          "Rules",
          [
            ["Rule", ({ text }) => text, "prose"],
            numeric("Support", "support", percent),
            numeric("Coefficient", "coefficient"),
            numeric("Importance", "importance"),
          ],
          report.rules,
        ),
      ),
    report.coefficients && coefficients(report.coefficients),
    later(pictures(version, route)),
    SINGLE_TREES.includes(version.method) && card("Rules", later(leafRules(version, route))),
    report.cp_table?.length > 1 && pruning(version, route),
    provenance(version, route),
  ];
}

function scores({ task, report }) {
  const [validated, trained] = [report.validation?.metrics, report.training?.metrics];
  if (!trained) return note("This version was imported, so it has no metrics.");
  const remark = (name, format) => {
    if (!validated) return "on the training rows";
    const { metrics, level } = report.validation.intervals ?? {};
    const { lower, upper } = metrics?.[name] ?? {};
    const interval = metrics?.[name]
      ? `${number(100 * level)}% interval ${format(lower)} to ${format(upper)}; `
      : "";
    return `${interval}${metric(trained, name, format)} in training`;
  };
  const unused = Object.entries(UNUSED_ROWS)
    .filter(([name]) => report.rows?.[name])
    .map(([name, words]) => `${number(report.rows[name])} ${words}`);
  return h(
    "section.stack",
    { ariaLabel: "Metrics" },
    figures(
      [
        ...METRICS[task].map(([name, title, format]) => [
          title,
          metric(validated ?? trained, name, format),
          remark(name, format),
        ]),
        ["Training rows", number(trained.rows), unused.join(", ") || "none left out"],
        report.trees
          ? ["Trees", number(report.trees)]
          : report.leaves && ["Leaves", number(report.leaves)],
      ].filter(Boolean),
    ),
    validated
      ? note(
          `Validation: ${VALIDATIONS[report.validation.method].toLowerCase()}, ${count(validated.rows, "row")}.`,
        )
      : warningList([
          {
            code: "not_validated",
            detail: "These are scores on the training rows. New rows will usually score worse.",
          },
        ]),
  );
}

async function leafRules({ task }, route) {
  const { rules } = await get(`${route}/rules`);
  const isClasses = task === "classification";
  const conditions = (rule) =>
    rule.conditions.map(({ text }, index) => [index > 0 && h("small", {}, " and "), text]);
  return table(
    "Rules",
    [
      ["If", (rule) => (rule.conditions.length ? conditions(rule) : "Always"), "prose"],
      isClasses
        ? ["Then", ({ prediction }) => labelText(prediction)]
        : numeric("Then", "prediction"),
      isClasses && [
        "Probability",
        (rule) => metric(rule.probabilities, labelText(rule.prediction), percent),
        "number",
      ],
      numeric("Rows", "rows"),
    ].filter(Boolean),
    rules,
  );
}

function pruning({ model, report: { cp_table: sizes } }, route) {
  const size = select(
    sizes.map(({ cp, splits, cv_error }) => [
      cp,
      `${number(splits + 1)} ${splits ? "leaves" : "leaf"}, cp ${number(cp)}` +
        (cv_error === null ? "" : `, relative error ${number(cv_error)}`),
    ]),
    sizes.find(({ chosen }) => chosen).cp,
  );
  async function prune() {
    const { version } = await post(`${route}/prune`, { cp: size.chosen });
    if (size.isConnected) location.hash = path`#/models/${model}@${version}`;
  }
  const hint = "It becomes a new version, and is not made live.";
  return card(
    "Prune again",
    form("Prune", prune, h("div.fields.wide", {}, field("Size", size, hint))),
  );
}

function coefficients(terms) {
  const columns = [
    ["Estimate", "estimate"],
    ["Std. error", "std_error"],
    ["Statistic", "statistic"],
    ["p-value", "p_value"],
  ]
    .filter(([, name]) => terms.some((term) => (term[name] ?? null) !== null))
    .map(([title, name]) => numeric(title, name));
  return card(
    "Coefficients",
    table("Coefficients", [["Term", ({ term }) => term], ...columns], terms),
  );
}

function provenance({ model, version, method, sha256, request }, route) {
  const problems = h("div");
  const download = (label, view, extension, query) =>
    action(label, problems, async () =>
      save(await getFile(`${route}/${view}`, query), `${model}-${version}.${extension}`),
    );
  return card(
    "Files and origin",
    h(
      "div.row",
      {},
      download("Download the document", "document", "json"),
      EXPORTS.filter(([, , methods]) => methods.includes(method)).map(([format, label]) =>
        download(`Export as ${label}`, "export", format, { format }),
      ),
    ),
    problems,
    note("The document's SHA-256 is ", h("code", {}, sha256)),
    request && [
      note(
        "Trained on ",
        link(path`#/datasets/${request.dataset}`, "this dataset"),
        ` with seed ${request.seed}.`,
      ),
      disclosure("The request that makes it again", h("pre", {}, stringify(request, 2))),
    ],
  );
}
