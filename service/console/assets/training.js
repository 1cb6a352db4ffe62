// The form that starts a training job, or a comparison of several methods.

import { get, path, post, Problem } from "./api.js";
import {
  asOptions,
  card,
  checkbox,
  checkboxField,
  disclosure,
  field,
  form,
  h,
  heading,
  input,
  link,
  note,
  select,
} from "./dom.js";
import { parse } from "./json.js";
import { count, datasetName, METHODS } from "./words.js";

const TASKS = [
  [undefined, "Infer from the target"],
  ["classification", "Classification"],
  ["regression", "Regression"],
];
const VALIDATION_CHOICES = [
  [undefined, "The method's default"],
  [{ folds: 10 }, "10 folds"],
  [{ folds: 5 }, "5 folds"],
  [{ holdout: 0.2 }, "Hold out 20% of rows"],
  [{ holdout: 0.3 }, "Hold out 30% of rows"],
  ["none", "None"],
];
const EXAMPLE = '{"learner": {"max_depth": 4}, "weight": "w", "seed": 1}';

export async function trainingPage(id) {
  const dataset = await get(path`datasets/${id}`);
  const model = input({ required: true, value: dataset.name ?? "" });
  const target = select([[null, ""], ...asOptions(dataset.columns.map(({ name }) => name))]);
  const task = select(TASKS);
  const method = select(Object.entries(METHODS));
  const rivals = new Map(Object.keys(METHODS).map((name) => [name, checkbox(false)]));
  const validation = select(VALIDATION_CHOICES);
  const release = checkbox(false);
  const advanced = h("textarea", { rows: 4, spellcheck: false, placeholder: EXAMPLE });
  const features = featurePicker(dataset.columns);
  target.required = true;
  target.onchange = () => features.setTarget(target.chosen);

  async function start() {
    const extra = objectIn(advanced.value);
    const otherRoles = [extra.weight, extra.validation?.fold_column, ...[extra.exclude].flat()];
    const learner = { method: method.chosen, ...extra.learner };
    const others = [...rivals]
      .filter(([name, box]) => box.checked && name !== learner.method)
      .map(([name]) => ({ method: name }));
    const job = await post(others.length ? "comparisons" : "jobs", {
      model: model.value,
      dataset: dataset.id,
      target: target.chosen,
      task: task.chosen,
      features: features.chosen().filter((name) => !otherRoles.includes(name)),
      validation: validation.chosen,
      release: release.checked,
      ...extra,
      exclude: undefined,
      ...(others.length ? { learner: undefined, candidates: [learner, ...others] } : { learner }),
    });
    if (model.isConnected) location.hash = path`#/jobs/${job.id}`;
  }

  return [
    heading("Train a model", [
      "On ",
      link(path`#/datasets/${dataset.id}`, datasetName(dataset)),
      `, ${count(dataset.rows, "row")}`,
    ]),
    card(
      "The job",
      form(
        "Start training",
        start,
        h(
          "div.fields",
          {},
          field("Model name", model, "A name in use gets a new version."),
          field("Target", target, "The column to predict"),
          field("Task", task),
        ),
        features.element,
        h("div.fields", {}, field("Method", method), field("Validation", validation)),
        disclosure(
          "Compare with other methods",
          h(
            "fieldset",
            {},
            h("legend.unseen", {}, "Other methods"),
            note("All are scored on the same rows, by default in 10 folds. The winner is stored."),
            h(
              "div.checks",
              {},
              [...rivals].map(([name, box]) => checkboxField(METHODS[name], box)),
            ),
          ),
        ),
        checkboxField("Make it live when it is done. A model's first version always is.", release),
        disclosure(
          "Advanced",
          field(
            "More of the request, as JSON",
            advanced,
            "Any key of POST /v1/jobs. These win over the form.",
          ),
        ),
      ),
    ),
  ];
}

/** Columns that the profile flags, such as ids, start unticked. */
function featurePicker(columns) {
  const boxes = new Map(columns.map(({ name, flag }) => [name, checkbox(!flag)]));
  const tickAll = (label, checked) =>
    h(
      "button",
      { type: "button", onclick: () => boxes.forEach((box) => (box.checked = checked)) },
      label,
    );
  return {
    element: h(
      "fieldset",
      {},
      h("legend", {}, "Features"),
      h(
        "div.checks",
        {},
        columns.map(({ name, kind, flag }) =>
          checkboxField(
            [name, " ", h("small", {}, flag?.replace("_", "-") ?? kind)],
            boxes.get(name),
          ),
        ),
      ),
      h("div.row", {}, tickAll("All", true), tickAll("None", false)),
    ),
    chosen: () =>
      [...boxes].filter(([, box]) => box.checked && !box.disabled).map(([name]) => name),
    setTarget: (target) => boxes.forEach((box, name) => (box.disabled = name === target)),
  };
}

function objectIn(text) {
  const refusal = (detail) => new Problem({ title: "The advanced JSON needs correcting", detail });
  const isObject = (value) => value instanceof Object && !Array.isArray(value);
  let value;
  try {
    value = parse(text.trim() || "{}");
  } catch (error) {
    throw refusal(error.message);
  }
  if (isObject(value) && isObject(value.learner ?? {})) return value;
  throw refusal(`Write an object, such as ${EXAMPLE}.`);
}
