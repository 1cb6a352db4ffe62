// Jobs, and one job's progress.

import { get, getFile, path, post } from "./api.js";
import {
  action,
  announce,
  badge,
  card,
  disclosure,
  fill,
  h,
  heading,
  link,
  note,
  problemBox,
  save,
} from "./dom.js";
import { stringify } from "./json.js";
import { ranking } from "./ranking.js";
import { listTable } from "./tables.js";
import { METHODS, NONE, number, time } from "./words.js";

const KINDS = {
  training: "Training",
  comparison: "Comparison",
  batch_prediction: "Batch prediction",
};
const TONES = {
  queued: "plain",
  running: "active",
  succeeded: "good",
  failed: "bad",
  cancelled: "plain",
};

const titleOf = ({ kind, request }) => [KINDS[kind], request.model].filter(Boolean).join(": ");
const stateOf = ({ state }) => badge(state, TONES[state]);
const isActive = ({ state }) => state === "queued" || state === "running";
const duration = ({ timings: { run_seconds } }) =>
  run_seconds === null ? NONE : `${number(run_seconds)} s`;
const code = (data) => h("pre", {}, stringify(data, 2));

export async function jobsPage() {
  const list = await listTable(
    "Jobs",
    [
      ["Job", (job) => link(path`#/jobs/${job.id}`, titleOf(job))],
      ["Method", ({ request }) => METHODS[request.learner?.method] ?? NONE],
      ["State", stateOf],
      ["Submitted", ({ timings }) => time(timings.created_at), "unbroken"],
      ["Ran for", duration, "number"],
    ],
    "jobs",
    ["No job yet. Start one from a ", link("#/datasets", "dataset"), "."],
  );
  return [
    heading("Jobs", "Training, comparisons and batch predictions."),
    h("section.card", {}, list),
  ];
}

export async function jobPage(id) {
  const route = path`jobs/${id}`;
  const first = await get(route);
  const progress = h("progress", { ariaLabel: "Progress" });
  const [status, outcome, problems] = [h("p"), h("div.stack", { tabIndex: -1 }), h("div")];
  const cancel = action("Cancel the job", problems, () => post(`${route}/cancel`));

  function show(job) {
    const { done, total, stage } = job.progress;
    if (total || !isActive(job)) Object.assign(progress, { max: total || 1, value: done });
    const steps = total > 0 && `${number(done)} of ${number(total)}`;
    const remarks = [
      steps,
      isActive(job) ? stage : job.timings.run_seconds !== null && duration(job),
    ];
    fill(status, stateOf(job), " ", remarks.filter(Boolean).join(" · "));
    if (isActive(job)) return;
    fill(outcome, outcomeOf(job, problems));
    if (document.activeElement === cancel) outcome.focus();
    cancel.hidden = true;
  }

  async function follow(job) {
    show(job);
    while (isActive(job)) {
      const before = job.state;
      job = await get(route, { wait: 0.5 });
      show(job);
      if (job.state !== before) announce(`Job ${job.state}`);
    }
  }

  follow(first).catch((error) =>
    fill(problems, problemBox(error), note("The job goes on. Reload the page to follow it again.")),
  );
  return [
    heading(titleOf(first), `Submitted ${time(first.timings.created_at)}`),
    card("Progress", progress, status, outcome, h("div", {}, cancel), problems),
    h("section.card", {}, disclosure("The request, with its defaults", code(first.request))),
  ];
}

function outcomeOf({ id, kind, error, result }, problems) {
  if (error) return problemBox({ title: `The job failed (${error.code})`, message: error.detail });
  if (!result) return note("The job was cancelled, and stored nothing.");
  if (kind === "comparison") return [ranking(result), result.stored && stored(result.stored)];
  if (kind === "batch_prediction") {
    const download = async () =>
      save(await getFile(path`jobs/${id}/result`), `predictions.${result.format}`);
    return result.url && h("div", {}, action("Download the predictions", problems, download));
  }
  return stored(result);
}

function stored({ model, version, released }) {
  return [
    h(
      "p",
      {},
      `Stored as version ${version} of ${model}`,
      released ? ", and made live." : ". It was not made live.",
    ),
    h(
      "div",
      {},
      h("a.button.primary", { href: path`#/models/${model}@${version}` }, "Read the report"),
    ),
  ];
}
