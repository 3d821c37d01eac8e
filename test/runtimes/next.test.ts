// A Next.js application with no configuration, built for production by each of its bundlers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, realpathSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { computeSha256 } from "../support/common.ts";
import { NO_TELEMETRY_ENV, Project, TOOLS_DIRECTORY } from "./harness.ts";
import { writeInputs } from "./node-job-inputs.ts";

const NEXT_CLI = "node_modules/next/dist/bin/next";
const project = new Project();
let expected: object;

beforeAll(async () => {
  expected = await writeInputs(project);
  // As in a new application. With "type": "module", Next's webpack build fails on any edge route.
  project.write("package.json", "{}");
  // Turbopack follows no link out of the project.
  cpSync(realpathSync(TOOLS_DIRECTORY), project.path("node_modules"), { recursive: true, verbatimSymlinks: true });
  project.add("app/edge/suite.js", "test/support/vector-suite.ts");
  project.write(
    "app/edge/route.js",
    `import * as library from "receipt-hash";
    import { runSuite } from "./suite.js";
    export const runtime = "edge";
    export const POST = async () =>
      Response.json({ runtime: typeof EdgeRuntime, digest: library.hash("abc", "text"), ...(await runSuite(library)) });`,
  );
  project.add("app/node/job.js", "test/runtimes/node-job.ts");
  project.write(
    "app/node/route.js",
    'import { runNodeJob } from "./job.js"; export const POST = async (request) => Response.json(await runNodeJob(await request.text()));',
  );
});
afterAll(() => project.remove());

async function startNext() {
  const options = { cwd: project.directory, env: { ...process.env, ...NO_TELEMETRY_ENV, NODE_ENV: "production" } };
  const server = spawn(process.execPath, [NEXT_CLI, "start", "--hostname", "127.0.0.1", "--port", "0"], options);
  onTestFinished(() => server.kill("SIGKILL") && once(server, "exit"));
  let output = "";
  server.stdout.on("data", (chunk) => {
    output += chunk;
  });
  server.stderr.pipe(process.stderr);
  return vi.waitUntil(() => output.includes("Ready") && /http:\/\/127\.0\.0\.1:\d+/.exec(output)[0], 60_000);
}

test.each(["turbopack", "webpack"])(
  "an edge route runs on WebAssembly, and a Node route audits, with %s",
  async (bundler) => {
    project.run(process.execPath, NEXT_CLI, "build", `--${bundler}`);
    const url = await startNext();
    const postJson = async (path, body?) => (await fetch(url + path, { method: "POST", body })).json();
    expect(await postJson("/edge")).toMatchObject({
      runtime: "string",
      digest: computeSha256("abc"),
      wasm: "available",
      failures: [],
    });
    expect(await postJson("/node", project.directory)).toEqual(expected);
  },
);
