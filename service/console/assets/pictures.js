// A version's pictures. Each is shown in an <img>, where nothing in an SVG can run.

import { get, getFile } from "./api.js";
import { action, asOptions, field, fill, h, input, later, note, save, select } from "./dom.js";
import { labelText } from "./json.js";
import { count, datasetName, time } from "./words.js";

const takesRows = ({ name, needs_rows }) => needs_rows || ["roc", "calibration", "confusion"].includes(name);

export async function pictures(version, route) {
  const [plots, datasets] = await Promise.all([
    get(`${route}/plots`),
    get("datasets", { limit: 50 }),
  ]);
  const dataset = select([
    [null, version.request ? "The job's own rows" : "Choose a dataset"],
    ...datasets.items.map((each) => [
      each.id,
      `${datasetName(each)}, ${count(each.rows, "row")}, ${time(each.created_at)}`,
    ]),
  ]);
  const grid = (group) =>
    h(
      "div.halves",
      {},
      group.map((plot) => picture(plot, version, route, takesRows(plot) ? dataset.chosen : null)),
    );
  const ofRows = plots.items.filter(takesRows);
  const onRows = h("div");
  dataset.onchange = () => fill(onRows, (version.request || dataset.chosen) && grid(ofRows));
  dataset.onchange();
  return h(
    "div.stack",
    {},
    h("h2.unseen", {}, "The model"),
    grid(plots.items.filter((plot) => !takesRows(plot))),
    h(
      "div.heading.section",
      {},
      h(
        "div",
        {},
        h("h2", {}, "The model on a dataset"),
        note("The line under each title says which rows it shows."),
      ),
      field("Dataset", dataset),
    ),
    onRows,
  );
}

/** The choices that a picture offers, as [query parameter, label, control]. */
function choicesFor({ name, features: counts }, { features, classes, report }) {
  const ranked = [
    ...new Set([
      ...report.importance.map(({ feature }) => feature),
      ...features.map(({ name }) => name),
    ]),
  ];
  const choices = ["Feature", "Second feature"]
    .slice(0, Math.max(...counts))
    .map((label, index) => [
      "feature",
      label,
      index < Math.min(...counts)
        ? select(asOptions(ranked), ranked[index])
        : select([[null, "None"], ...asOptions(ranked)]),
    ]);
  if (classes?.length > 2 && ["rate", "partial-dependence", "roc", "calibration"].includes(name)) {
    choices.push([
      "class",
      "Class",
      select([[null, "The commonest"], ...asOptions(classes.map(labelText))]),
    ]);
  }
  if (name === "tree") {
    choices.push(["depth", "Depth", input({ type: "number", min: 0, placeholder: "Automatic" })]);
    if (report.trees) choices.push(["tree", "Tree", input({ type: "number", min: 0, value: 0 })]);
  }
  return choices;
}

function picture(plot, version, route, dataset) {
  const choices = choicesFor(plot, version);
  const frame = h("div.scrolls", { role: "group", ariaLabel: plot.title });
  const problems = h("div");

  function fetchPicture() {
    const query = { dataset };
    for (const [parameter, , control] of choices) {
      (query[parameter] ??= []).push("chosen" in control ? (control.chosen ?? "") : control.value);
    }
    return getFile(`${route}/plots/${plot.name}.svg`, query);
  }

  function draw() {
    fill(problems);
    later(
      fetchPicture().then((file) => image(file, plot.title)),
      frame,
    );
  }

  const download = action("SVG", problems, async () =>
    save(await fetchPicture(), `${version.model}-${version.version}-${plot.name}.svg`),
  );
  download.ariaLabel = `Download as SVG: ${plot.title}`;
  const zoom = h("button", { ariaLabel: `Zoom: ${plot.title}`, ariaPressed: "false" }, "Zoom");
  zoom.onclick = () => {
    const isZoomed = frame.classList.toggle("zoomed");
    zoom.ariaPressed = String(isZoomed);
    frame.tabIndex = isZoomed ? 0 : -1;
  };

  draw();
  return h(
    plot.name === "tree" ? "section.card.picture.whole" : "section.card.picture",
    {},
    h("h3.unseen", {}, plot.title), // the picture shows its own
    frame,
    problems,
    h(
      "div.tools",
      { onchange: draw },
      choices.map(([, label, control]) => field(label, control)),
      h("div.row", {}, zoom, download),
    ),
  );
}

async function image(file, alt) {
  const element = h("img", { src: URL.createObjectURL(file), alt });
  await element.decode().finally(() => URL.revokeObjectURL(element.src));
  return element;
}
