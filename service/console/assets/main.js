// Shows the page that the address names.

import { beginVisit, key } from "./api.js";
import { datasetPage, datasetsPage } from "./datasets.js";
import { fill, h, heading, link, note, problemBox } from "./dom.js";
import { jobPage, jobsPage } from "./jobs.js";
import { isSupported } from "./json.js";
import { modelPage, modelsPage } from "./models.js";
import { signInPage } from "./sign-in.js";
import { trainingPage } from "./training.js";

const PAGES = [
  [/^datasets$/, datasetsPage],
  [/^datasets\/([^/]+)$/, datasetPage],
  [/^datasets\/([^/]+)\/train$/, trainingPage],
  [/^jobs$/, jobsPage],
  [/^jobs\/([^/]+)$/, jobPage],
  [/^models$/, modelsPage],
  [/^models\/([^/]+)(?:\/(report|predict|versions))?$/, modelPage],
];

const main = document.querySelector("main");
const signOut = document.getElementById("sign-out");

function show(content) {
  fill(main, content);
  main.ariaBusy = null;
  signOut.hidden = !key.get();
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · treeserve`;
  title.focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function pageAt(place) {
  if (!isSupported)
    throw new Error("This browser is too old to keep long integers exact. Update it.");
  const [pattern, page] = PAGES.find(([pattern]) => pattern.test(place)) ?? [];
  if (!page) return [heading("No such page"), note(link("#/models", "Go to the models"))];
  return page(
    ...pattern
      .exec(place)
      .slice(1)
      .map((part) => part && decodeURIComponent(part)),
  );
}

async function route() {
  const visit = beginVisit();
  const place = location.hash.slice(2) || "models";
  for (const item of document.querySelectorAll(".top nav a")) {
    item.ariaCurrent = item.hash === `#/${place.split("/")[0]}` ? "page" : null;
  }
  main.ariaBusy = "true";
  const content = await pageAt(place).catch((error) => [
    heading("This page cannot be shown"),
    problemBox(error),
    h("div", {}, h("button", { onclick: route }, "Try again")),
  ]);
  if (!visit.aborted) show(content);
}

addEventListener("hashchange", route);

addEventListener("keyneeded", ({ detail: problem }) => {
  const wasRefused = Boolean(key.get());
  beginVisit();
  key.forget();
  show(signInPage(wasRefused && problem, route));
});

signOut.onclick = () => {
  key.forget();
  route();
};

route();
