// Elements and forms. Strings only ever become text nodes, so nothing in a name is read as markup.

let lastId = 0;
export const newId = () => `id${++lastId}`;

const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child !== null && child !== undefined && child !== false)
    .map((child) => (child instanceof Node ? child : String(child)));

/** h("a.button", {href}, "text"). Null and false children are skipped: pass labels as strings. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...nodes(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...nodes(children));
export const link = (href, ...children) => h("a", { href }, children);
export const note = (...children) => h("p.note", {}, children);
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, {}, text);
export const aliasBadges = (aliases, text = (alias) => alias) =>
  aliases.map((alias) => badge(text(alias), alias === "live" ? "good" : "plain"));
export const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), children);

export const disclosure = (title, ...children) =>
  h("details", {}, h("summary", {}, title), children);

export const heading = (title, subtitle, ...actions) =>
  h(
    "div.heading",
    {},
    h("div", {}, h("h1", { tabIndex: -1 }, title), subtitle && note(subtitle)),
    actions,
  );

/** Tells a screen reader what has changed. */
export function announce(text) {
  document.getElementById("announcements").textContent = text;
}

export function field(label, control, hint) {
  control.id = newId();
  const described = hint ? h("small", { id: newId() }, hint) : null;
  if (described) control.setAttribute("aria-describedby", described.id);
  return h("div.field", {}, h("label", { htmlFor: control.id }, label), control, described);
}

export const input = (properties) =>
  h("input", { autocomplete: "off", spellcheck: false, ...properties });
export const checkbox = (checked) => h("input", { type: "checkbox", checked });
export const checkboxField = (label, box) => h("label.check", {}, box, h("span", {}, label));

/** Options are [value, text]. `chosen` gives the value in its own type, which `value` would not. */
export function select(options, initial) {
  const element = h(
    "select",
    {},
    options.map(([value, text]) => h("option", { selected: value === initial }, text)),
  );
  return Object.defineProperty(element, "chosen", { get: () => options[element.selectedIndex][0] });
}

export const asOptions = (values) => values.map((value) => [value, String(value)]);

export function problemBox({ title = "Something went wrong", status, message, errors = [] }) {
  const others = errors.filter(({ detail }) => !message.includes(detail));
  return h(
    "div.problem",
    { role: "alert" },
    h("strong", {}, status === 422 ? "This needs correcting" : title, status && ` (${status})`),
    h("p", {}, message),
    others.length > 0 &&
      h(
        "ul",
        {},
        others.map(({ pointer, detail }) => h("li", {}, h("code", {}, pointer), " ", detail)),
      ),
  );
}

export const warningList = (warnings) =>
  warnings.length > 0 &&
  h(
    "ul.warnings",
    { ariaLabel: "Warnings" },
    warnings.map(({ code, detail }) => h("li", {}, h("code", {}, code), " ", detail)),
  );

/** Runs `work` once at a time. The button is not `disabled` meanwhile, which would lose the focus. */
async function attempt(button, problems, work) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  fill(problems);
  try {
    await work();
  } catch (error) {
    fill(problems, problemBox(error));
    problems.scrollIntoView({ block: "nearest" });
  } finally {
    button.ariaDisabled = null;
  }
}

export function form(label, submit, ...children) {
  const button = h("button.primary", {}, label);
  const problems = h("div");
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(button, problems, submit);
  };
  return h("form", { onsubmit }, children, problems, h("div", {}, button));
}

/** A button whose failure is shown in `problems`. */
export function action(label, problems, work) {
  const button = h(
    "button",
    { type: "button", onclick: () => attempt(button, problems, work) },
    label,
  );
  return button;
}

/** A button that deletes for good once the user agrees, and then goes to the page `next`. */
export function deletion(label, question, problems, work, next) {
  const button = action(label, problems, async () => {
    if (!confirm(`${question} This cannot be undone.`)) return;
    await work();
    if (button.isConnected) location.hash = next;
  });
  button.classList.add("danger");
  return button;
}

/** A part of a page that arrives later, and may fail without the rest. */
export function later(content, place = h("div")) {
  const waiting = h("p.note.waiting", {}, "Loading…");
  fill(place, waiting);
  // A newer load of the same place wins, whichever answers first.
  content.catch(problemBox).then((loaded) => place.contains(waiting) && fill(place, loaded));
  return place;
}

/** A plain link could not carry the key, so files are fetched and then saved. */
export function save(file, name) {
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
