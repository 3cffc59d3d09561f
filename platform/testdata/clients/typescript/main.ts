// This allocates with each form of selector, through the types that openapi-typescript has put beside it.
import createClient from "openapi-fetch";
import type { components, paths } from "./api.js";

declare const process: { argv: string[] };
const [baseUrl, namespace, token] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${token}` } });

type Selector = components["schemas"]["Selector"];
const selectors: Selector[] = [
  "map=harbor",
  { map: "desert" },
  { matchLabels: { mode: "duel" }, matchExpressions: [{ key: "map", operator: "In", values: ["forest"] }] },
  "map=moon",
];
// @ts-expect-error The type must not be so loose that anything fits.
const wrong: Selector = { matchExpressions: [{ key: "map", operator: "Near" }] };

for (const selector of selectors) {
  const { data, error } = await client.POST("/v1/namespaces/{namespace}/workloads/{workload}/allocations", {
    params: { path: { namespace, workload: "arena" }, query: { wait: 0 } },
    body: { selector, user_data: { players: ["ana"] } },
  });
  if (data) console.log(data.unit?.key, JSON.stringify(data.user_data));
  else console.log(error.error, error.reason);
}
