// The same suite in each runtime, on the packed package.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { computeSha256 } from "../support/common.ts";
import { getRuntimePath, Project, runInChromium } from "./harness.ts";
import { startWorkerd } from "./workerd.ts";

const IMPORTS = 'import * as library from "receipt-hash"; import { runSuite } from "./suite.js";';
const PRINT_REPORT_SCRIPT = `${IMPORTS} console.log(JSON.stringify(await runSuite(library)));`;
const project = new Project();

beforeAll(() => {
  project.add("suite.js", "test/support/vector-suite.ts");
  project.write("main.js", PRINT_REPORT_SCRIPT);
});
afterAll(() => project.remove());

function expectPass(report, wasm = "available") {
  expect(report).toEqual({ wasm, passed: expect.any(Number), failures: [] });
  expect(report.passed).toBeGreaterThan(400);
}

function getNodePath(major) {
  const path = process.env[`NODE_${major}`] ?? process.execPath;
  expect(project.run(path, "--version"), `set NODE_${major} to that version's executable`).toMatch(`v${major}.`);
  return path;
}

test.each([20, 24])("Node %i", (major) => expectPass(JSON.parse(project.run(getNodePath(major), "main.js"))));
test("Bun", () => expectPass(JSON.parse(project.run(getRuntimePath("bun"), "main.js"))));
test("Deno, with no permissions", () => expectPass(JSON.parse(project.run(getRuntimePath("deno"), "run", "main.js"))));

test("Node without WebAssembly", () => {
  const command = [
    project.path("node_modules/.bin/receipt-hash"),
    "hash",
    project.write("a.txt", "e\u0301"),
    "--profile",
    "text",
  ];
  expect(project.run(process.execPath, "--jitless", ...command)).toContain(computeSha256("é"));
  expect(() => project.run(process.execPath, "--jitless", ...command, "--engine", "wasm")).toThrow("wasm-unavailable");
});

test("Chromium", async () =>
  expectPass(await runInChromium(project.bundle(PRINT_REPORT_SCRIPT), "script-src 'self' 'wasm-unsafe-eval'")));
test("Chromium, under a policy that forbids WebAssembly", async () =>
  expectPass(await runInChromium(project.bundle(PRINT_REPORT_SCRIPT), "script-src 'self'"), "wasm-unavailable"));

describe.each([[[]], [["nodejs_compat"]]])("workerd with the flags %j", (flags) => {
  let worker: Awaited<ReturnType<typeof startWorkerd>>;
  const postJson = async (path, body?) => (await fetch(worker.url + path, { method: "POST", body })).json();

  beforeAll(async () => {
    // A module of its own, so that it runs before the package instantiates the kernels.
    project.write(
      "observe-memory.js",
      `// The memory of the instance that hashed last.
      export let memory;
      WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
        construct(Instance, args) {
          const { exports } = new Instance(...args);
          const processWindow = (...values) => {
            memory = exports.memory;
            return exports.processWindow(...values);
          };
          return { exports: { ...exports, processWindow } };
        },
      });`,
    );
    project.write(
      "worker.js",
      `import { memory } from "./observe-memory.js";
      ${IMPORTS}
      export default {
        async fetch(request) {
          const profile = new URL(request.url).pathname.slice(1);
          if (!profile) return Response.json(await runSuite(library));
          return Response.json({ digest: await library.hashStream(request.body, profile), mebibytes: memory.buffer.byteLength / 2 ** 20 });
        },
      };`,
    );
    worker = await startWorkerd(project, ["worker.js"], { flags });
  });
  afterAll(() => worker?.stop());

  test("passes the suite", async () => expectPass(await postJson("/")));

  test("streams 100 MB of text, and a 100 MB array, in 8 MiB of WebAssembly memory", async () => {
    const text = await postJson("/text", "cafe\u0301 ไทย 한글\n".repeat(4.2e6));
    expect(text.digest).toBe(computeSha256("café ไทย 한글\n".repeat(4.2e6)));
    const array = await postJson("/json", `[${'{"b":1.50,"a":"text"},'.repeat(4.6e6)}0]`);
    expect(array.digest).toBe(computeSha256(`[${'{"a":"text","b":1.5},'.repeat(4.6e6)}0]`));
    expect(Math.max(text.mebibytes, array.mebibytes)).toBeLessThanOrEqual(8);
  });

  test("gives the memory of a large object back", async () => {
    // Short members stay in WebAssembly memory, and long ones do not.
    const members = Array.from({ length: 80_000 }, (_, index) => `"${index}":"${"x".repeat(440)}"`);
    expect((await postJson("/json", `{${members}}`)).mebibytes).toBeGreaterThan(32);
    expect((await postJson("/json", "{}")).mebibytes).toBeLessThanOrEqual(8);
  });
});
