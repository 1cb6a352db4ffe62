// What a comparison found.

import { disclosure, h, note, warningList } from "./dom.js";
import { stringify } from "./json.js";
import { table } from "./tables.js";
import { METRICS, NONE, number, VALIDATIONS } from "./words.js";

export function ranking(result) {
  const { candidates, winner, level, validation, warnings } = result;
  const [, title, format] = Object.values(METRICS)
    .flat()
    .find(([name]) => name === result.metric);
  // A difference of two shares can be negative, and is no share itself.
  const gap = (value) =>
    result.metric === "error" ? `${(100 * value).toFixed(1)} points` : format(value);
  const range = (interval, write) =>
    interval ? `${write(interval.lower)} to ${write(interval.upper)}` : NONE;
  const ofLosers = (cell) => (each) => (each.name === winner ? NONE : cell(each.difference));
  const interval = `${number(100 * level)}% interval`;
  return [
    h("p", {}, "The winner is ", h("strong", {}, winner), "."),
    table(
      "Ranking",
      [
        ["Candidate", ({ name }) => name],
        [title, ({ value }) => format(value), "number"],
        [interval, (each) => range(each.interval, format), "number"],
        ["Gap to the winner", ofLosers(({ value }) => gap(value)), "number"],
        [`Its ${interval}`, ofLosers((each) => range(each.interval, gap)), "number"],
      ],
      candidates,
    ),
    note(`${VALIDATIONS[validation]}. A gap whose interval includes 0 may be chance.`),
    warningList(warnings),
    disclosure("The whole result", h("pre", {}, stringify(result, 2))),
  ];
}
