// Compiled, not run: the generated types must accept right calls and refuse wrong ones.
import createClient from "openapi-fetch";
import type { paths } from "./treeserve";

const client = createClient<paths>({ baseUrl: "http://localhost:8000" });

export async function train(): Promise<string | undefined> {
  const body = { model: "survival", dataset: "titanic", target: "survived" };
  // @ts-expect-error: a job needs a target
  await client.POST("/v1/jobs", { body: { model: "survival", dataset: "titanic" } });
  const { data } = await client.POST("/v1/jobs", {
    params: { query: { wait: 120 } },
    body: { ...body, learner: { method: "forest", trees: 100 } },
  });
  return data?.state;
}

export async function predict(): Promise<string | number | boolean> {
  const { data, error } = await client.POST("/v1/models/{ref}/predict", {
    params: { path: { ref: "survival" } },
    body: { rows: [{ pclass: 1, sex: "female", age: 29 }] },
  });
  if (error) throw new Error(error.detail);
  if (typeof data === "string") throw new Error("Only `Accept` asks for a table.");
  return data.predictions[0].prediction;
}
