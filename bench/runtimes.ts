// npm run bench:runtimes -- [--only PATTERN]
// The packed package in workerd and Chromium. It needs what `npm run test:runtimes` needs.
import { parseArgs } from "node:util";
import { Project, runInChromium } from "../test/runtimes/harness.ts";
import { startWorkerd } from "../test/runtimes/workerd.ts";
import type { ComparisonResult } from "./compare.ts";
import { printResults } from "./print.ts";

type Results = Record<string, ComparisonResult[]>;

const project = new Project();
project.add("comparisons.js", "bench/runtime-comparisons.ts");
const IMPORT = 'import { measure } from "./comparisons.js";';

async function runInWorkerd(flags: string[]): Promise<Results> {
  project.write("worker.js", `${IMPORT} export default { fetch: async () => Response.json(await measure()) };`);
  const worker = await startWorkerd(project, ["worker.js"], { flags });
  try {
    return await (await fetch(worker.url)).json();
  } finally {
    await worker.stop();
  }
}

const RUNTIMES: Record<string, () => Promise<Results>> = {
  "plain workerd": () => runInWorkerd([]),
  "workerd with nodejs_compat": () => runInWorkerd(["nodejs_compat"]),
  Chromium: () =>
    runInChromium(
      project.bundle(`${IMPORT} console.log(JSON.stringify(await measure()));`),
      "script-src 'self' 'wasm-unsafe-eval'",
    ),
};

const { values } = parseArgs({ options: { only: { type: "string", default: "" } } });
try {
  for (const [runtime, measure] of Object.entries(RUNTIMES)) {
    if (!new RegExp(values.only, "i").test(runtime)) continue;
    for (const [title, results] of Object.entries(await measure())) {
      printResults(`${runtime}: ${title}`, title.includes("SHA") ? "none" : "5× mean", results);
    }
  }
} finally {
  project.remove();
}
