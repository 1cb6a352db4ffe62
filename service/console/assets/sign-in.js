import { key, Problem } from "./api.js";
import { field, form, h, heading, input, note, problemBox } from "./dom.js";

export function signInPage(refusal, proceed) {
  const secret = input({ type: "password", required: true });
  const signIn = () => {
    const text = secret.value.trim();
    if (!/^[ -~]+$/.test(text)) {
      throw new Problem({ title: "Not a key", detail: "A key has only plain ASCII characters." });
    }
    key.set(text);
    return proceed();
  };
  return h(
    "section.card.narrow",
    {},
    heading("Sign in", "This service needs an API key."),
    refusal && problemBox(refusal),
    form(
      "Sign in",
      signIn,
      field("API key", secret, "It is kept in this tab until you sign out or close it."),
    ),
    note("An admin makes one with ", h("code", {}, "treeserve keys create --role train NAME")),
  );
}
