// The list of models, and the frame around one version's tabs.

import { get, path } from "./api.js";
import { aliasBadges, field, form, h, heading, input, link, note } from "./dom.js";
import { predictionTab } from "./prediction.js";
import { reportTab } from "./report.js";
import { listTable } from "./tables.js";
import { versionsTab } from "./versions.js";
import { METHODS, number, time } from "./words.js";

const TABS = {
  report: ["Report", reportTab],
  predict: ["Predict", predictionTab],
  versions: ["Versions", versionsTab],
};

export async function modelsPage() {
  const list = await listTable(
    "Models",
    [
      [
        "Model",
        ({ model, aliases, latest }) =>
          link(path`#/models/${model}@${aliases.live ?? latest}`, model),
      ],
      [
        "Aliases",
        ({ aliases }) => aliasBadges(Object.keys(aliases), (name) => `${name} → ${aliases[name]}`),
      ],
      ["Versions", ({ versions }) => number(versions), "number"],
      [
        "Newest",
        ({ model, latest }) => link(path`#/models/${model}@${latest}`, `Version ${latest}`),
        "number",
      ],
    ],
    "models",
    ["No model yet. ", link("#/datasets", "Upload a dataset"), " to train the first."],
  ).catch(openByName);
  return [
    heading("Models", "A caller who gives only a model's name gets its live version."),
    h("section.card", {}, list),
  ];
}

/** A key with the role predict may use a model, but not list them. */
function openByName(problem) {
  if (problem.status !== 403) throw problem;
  const name = input({ required: true });
  const open = () => (location.hash = path`#/models/${name.value.trim()}/predict`);
  return [
    note(problem.message),
    form("Open", open, field("Model to predict with", name, "Such as survival or survival@3")),
  ];
}

export async function modelPage(ref, tab = "report") {
  const version = await get(path`models/${ref}`);
  // By number from here on, so that a release cannot mix two versions on one page.
  const route = path`models/${version.model}@${version.version}`;
  const tabs = Object.entries(TABS).map(([name, [title]]) =>
    h("a", { href: `#/${route}/${name}`, ariaCurrent: name === tab ? "page" : null }, title),
  );
  return [
    heading(
      [
        version.model,
        " ",
        h("span.version", {}, `version ${version.version}`),
        " ",
        h("span", { id: "aliases" }, aliasBadges(version.aliases)),
      ],
      [
        METHODS[version.method],
        " · predicts ",
        h("strong", {}, version.target),
        ` · made ${time(version.created_at)}`,
      ],
    ),
    h("nav.tabs", { ariaLabel: "Model" }, tabs),
    await TABS[tab][1](version, route),
  ];
}
