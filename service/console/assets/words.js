// How numbers, times and the API's names are written. Labels are never rounded.

export const NONE = "–";
const LOCALE = "en-US"; // as the service's messages and pictures write numbers

export function number(value) {
  if (value === null || value === undefined) return NONE;
  const size = Math.abs(Number(value));
  if (size && (size < 1e-4 || size >= 1e15)) return Number(value).toExponential(2);
  return value.toLocaleString(LOCALE, {
    maximumSignificantDigits: 4,
    maximumFractionDigits: 0,
    roundingPriority: "morePrecision",
  });
}

/** Only certainty is written as 0% or 100%. */
export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share >= 0.9995) return ">99.9%";
  return `${(100 * share).toFixed(1)}%`;
}

export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const time = (text) =>
  new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const datasetName = ({ name, id }) => name ?? id.slice(0, 8);

export const METHODS = {
  cart: "CART tree",
  ctree: "Conditional inference tree",
  forest: "Random forest",
  boosting: "Gradient boosting",
  linear: "Linear model",
  elastic_net: "Elastic net",
  rulefit: "RuleFit",
};

export const VALIDATIONS = {
  folds: "Cross-validation",
  leave_one_out: "Leave-one-out cross-validation",
  fold_column: "Cross-validation by a fold column",
  holdout: "Holdout rows",
  dataset: "A test dataset",
  out_of_bag: "Out-of-bag rows",
  held_out: "Held-out rows",
  none: "None",
};

const score = (value) => value.toFixed(3);

/** By task: [name in the API, title, format]. */
export const METRICS = {
  classification: [
    ["error", "Error", percent],
    ["auc", "AUC", score],
    ["log_loss", "Log loss", score],
  ],
  regression: [
    ["rmse", "RMSE", number],
    ["mae", "MAE", number],
    ["r2", "R²", score],
  ],
};

export const metric = (metrics, name, format) =>
  (metrics?.[name] ?? null) === null ? NONE : format(Number(metrics[name]));
