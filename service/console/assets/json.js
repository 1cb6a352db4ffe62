// JSON that keeps every digit: a label or level may be an integer beyond 2^53.

export const isSupported = "rawJSON" in JSON;

export const parse = (text) =>
  JSON.parse(text, (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
      ? BigInt(source)
      : value,
  );

export const stringify = (data, indent) =>
  JSON.stringify(
    data,
    (_, value) => (typeof value === "bigint" ? JSON.rawJSON(String(value)) : value),
    indent,
  );

/** Typed text as a JSON number if it is one. Other text, such as "12%", is the service's to read. */
export const numberOrText = (text) =>
  /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(text) ? JSON.rawJSON(text) : text;

/** A label as the service spells it in a key or a query: 1e-05, where String gives 0.00001. */
export const labelText = (label) =>
  typeof label === "number" && label && Math.abs(label) < 1e-4
    ? label.toExponential().replace(/e-(\d)$/, "e-0$1")
    : String(label);
