// Trying a prediction: a form made from the model's features, and the answer explained.

import { curlLine, post } from "./api.js";
import {
  action,
  announce,
  asOptions,
  card,
  field,
  fill,
  form,
  h,
  input,
  later,
  note,
  select,
  warningList,
} from "./dom.js";
import { labelText, numberOrText } from "./json.js";
import { bar, figures, table } from "./tables.js";
import { NONE, number, percent } from "./words.js";

const SCALES = {
  value: "the predicted value",
  probability: "the probability",
  log_odds: "the log odds",
  score: "the score",
  probit: "the probit score",
  linear_probability: "the unclipped probability",
};

export function predictionTab({ features, target }, route) {
  const entries = features.map(entryFor);
  const answer = h(
    "div.stack",
    {},
    card("Prediction", note("Fill in a row to see its prediction, and why.")),
  );

  async function predict() {
    const body = { rows: [Object.fromEntries(entries.map(({ name, read }) => [name, read()]))] };
    const typed = new Map(entries.map(({ name, control }) => [name, control.value]));
    const reply = await post(`${route}/predict`, body).catch((problem) => {
      fill(answer); // the last answer is not this row's
      throw problem;
    });
    const [{ prediction, probabilities }] = reply.predictions;
    const shown = probabilities ? labelText(prediction) : number(prediction);
    fill(
      answer,
      card(
        "Prediction",
        figures([[target, shown]]),
        warningList(reply.warnings),
        probabilities && shares(probabilities),
      ),
      card("Why", later(explanation(route, body, typed), h("div.stack"))),
      callCard(curlLine(`${route}/predict`, body)),
    );
    announce(`Prediction: ${shown}`);
    answer.firstChild.scrollIntoView({ block: "nearest" });
  }

  return h(
    "div.workbench",
    {},
    card(
      "A row",
      note("An empty field is a missing value."),
      form(
        "Predict",
        predict,
        entries.map(({ name, control, hint }) => field(name, control, hint)),
      ),
    ),
    answer,
  );
}

function entryFor({ name, kind, levels, notation = {} }) {
  if (levels.length) {
    const control = select([[null, ""], ...asOptions(levels)]);
    return { name, control, read: () => control.chosen };
  }
  const control = input();
  const hasCommas = notation.decimal === ",";
  const hints = {
    date: "A date, such as 2024-01-31",
    numeric: `A number${notation.unit ? `, in ${notation.unit}` : ""}${hasCommas ? ", with a decimal comma" : ""}`,
  };
  const read = () => {
    const text = control.value.trim();
    if (!text) return null;
    // With decimal commas, 1.234 is not the JSON number that it looks like.
    return kind === "numeric" && !hasCommas ? numberOrText(text) : text;
  };
  return { name, control, read, hint: hints[kind] };
}

const shares = (probabilities) =>
  table(
    "Probabilities",
    [
      ["Class", ([label]) => label],
      ["Probability", ([, share]) => percent(share), "number"],
      [h("span.unseen", {}, "Bar"), ([, share]) => bar(share), "drawn"],
    ],
    Object.entries(probabilities).sort(([, a], [, b]) => b - a),
  );

async function explanation(route, body, typed) {
  const [explained] = (await post(`${route}/explain`, body)).explanations;
  const terms = Object.entries(explained.contributions).sort(
    ([, a], [, b]) => Math.abs(b) - Math.abs(a),
  );
  const largest = Math.abs(terms[0]?.[1]);
  const ofClass = (explained.class ?? null) !== null && [
    " of ",
    h("strong", {}, labelText(explained.class)),
  ];
  return [
    h(
      "p",
      {},
      "The features move ",
      SCALES[explained.scale],
      ofClass,
      ` from a baseline of ${number(explained.baseline)} to ${number(explained.output)}.`,
    ),
    table(
      "Contributions",
      [
        ["Feature", ([name]) => name],
        ["Value", ([name]) => typed.get(name) || NONE],
        ["Contribution", ([, value]) => (value > 0 ? "+" : "") + number(value), "number"],
        [h("span.unseen", {}, "Bar"), ([, value]) => bar(value / largest, true), "drawn"],
      ],
      terms,
    ),
    explained.path?.length > 0 && [
      h("h3", {}, "The path through the tree"),
      h(
        "ol",
        {},
        explained.path.map((step) => h("li", {}, step)),
      ),
    ],
  ];
}

function callCard(line) {
  const problems = h("div");
  const copy = action("Copy", problems, async () => {
    await navigator.clipboard.writeText(line);
    copy.textContent = "Copied";
    announce("Copied");
  });
  // Browsers offer the clipboard only on HTTPS and localhost.
  return card(
    "The same call",
    h("pre.command", {}, line),
    navigator.clipboard && h("div", {}, copy),
    problems,
  );
}
