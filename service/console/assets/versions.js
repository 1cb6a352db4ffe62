// A model's versions: comparing, releasing and deleting them.

import { getAll, path, put, remove } from "./api.js";
import {
  aliasBadges,
  card,
  checkbox,
  checkboxField,
  deletion,
  field,
  fill,
  form,
  h,
  input,
  later,
  link,
  note,
  select,
} from "./dom.js";
import { sideBySide } from "./side-by-side.js";
import { listTable } from "./tables.js";
import { METHODS, NONE, time } from "./words.js";

export async function versionsTab(current) {
  const { model } = current;
  const listVersions = async () => (await getAll(path`models/${model}/versions`)).reverse();
  let versions = await listVersions();
  const boxes = new Map(
    versions.map(({ version, aliases }, index) => [
      version,
      checkbox(index < 2 || version === current.version || aliases.includes("live")),
    ]),
  );
  const [comparison, history, moved] = [h("div.stack"), h("div"), h("p.done", { role: "status" })];
  const compare = () =>
    later(
      sideBySide(
        model,
        [...boxes.keys()].filter((version) => boxes.get(version).checked).reverse(),
      ),
      comparison,
    );

  const alias = input({ required: true, value: "live" });
  const target = select(
    versions.map(({ version, method }) => [version, `${version}: ${METHODS[method]}`]),
    current.version,
  );

  async function moveAlias() {
    const [name, version] = [alias.value.trim(), target.chosen];
    fill(moved);
    if (
      !confirm(
        `Point ${model}@${name} at version ${version}? Its callers get that version at once.`,
      )
    )
      return;
    await put(path`models/${model}/aliases/${name}`, { version });
    versions = await listVersions();
    if (!moved.isConnected) return;
    fill(moved, `${model}@${name} now points at version ${version}.`);
    fill(
      document.getElementById("aliases"),
      aliasBadges(versions.find((each) => each.version === current.version).aliases),
    );
    compare();
    later(moves(model, name), history);
  }

  return [
    card(
      "Compare",
      h(
        "fieldset",
        { onchange: compare },
        h("legend.unseen", {}, "Versions to compare"),
        h(
          "div.checks",
          {},
          versions.map(({ version, method }) =>
            checkboxField([`Version ${version} `, h("small", {}, method)], boxes.get(version)),
          ),
        ),
      ),
      compare(),
    ),
    h(
      "div.halves",
      {},
      card(
        "Release or roll back",
        form(
          "Move the alias",
          moveAlias,
          h(
            "div.fields",
            {},
            field("Alias", alias, "A new name makes an alias."),
            field("Version", target),
          ),
        ),
        moved,
      ),
      card("History", later(moves(model, "live"), history)),
    ),
    deletions(current),
  ];
}

function deletions({ model, version }) {
  const problems = h("div");
  return card(
    "Delete",
    note("A version cannot be deleted while an alias points at it."),
    h(
      "div.row",
      {},
      deletion(
        `Delete version ${version}`,
        `Delete ${model}@${version}?`,
        problems,
        () => remove(path`models/${model}@${version}`),
        "#/models",
      ),
      deletion(
        "Delete the whole model",
        `Delete every version of ${model}, the live one too? Its callers get errors at once.`,
        problems,
        () => remove(path`models/${model}`, { all_versions: true }),
        "#/models",
      ),
    ),
    problems,
  );
}

const moves = (model, alias) =>
  listTable(
    "History",
    [
      ["When", ({ moved_at }) => time(moved_at), "unbroken"],
      ["Alias", () => alias],
      ["From", ({ previous }) => previous ?? NONE, "number"],
      ["To", ({ version }) => version ?? "removed", "number"],
    ],
    path`models/${model}/aliases/${alias}/history`,
    `The alias ${alias} has never moved.`,
  );
