// receipt-hash/node under users' bundlers and test runners, with their default settings.
import { cpSync, renameSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { getRuntimePath, Project, TOOLS_DIRECTORY } from "./harness.ts";
import { writeInputs } from "./node-job-inputs.ts";

const project = new Project();
/** The deployment target. It has the native addon, which cannot be bundled, but not the package. */
const server = new Project();
let expected: object;

beforeAll(async () => {
  rmSync(server.path("node_modules/receipt-hash"), { recursive: true });
  expected = await writeInputs(server);
  project.add("job.js", "test/runtimes/node-job.ts");
  project.write(
    "main.js",
    'import { runNodeJob } from "./job.js"; runNodeJob(process.cwd()).then((result) => console.log(JSON.stringify(result)));',
  );
});
afterAll(() => {
  project.remove();
  server.remove();
});

/** Runs a bundle in `server`, with the build directory renamed so that no absolute path into it resolves. */
function deployAndRun(file) {
  cpSync(project.path("out"), server.path("out"), { recursive: true });
  renameSync(project.directory, `${project.directory}-gone`);
  onTestFinished(() => renameSync(`${project.directory}-gone`, project.directory));
  return JSON.parse(server.run(process.execPath, `out/${file}`));
}

const FORMATS = [
  ["esm", "main.mjs"],
  ["cjs", "main.cjs"],
];

test.each(FORMATS)("esbuild, to %s", async (format, file) => {
  const options = { absWorkingDir: project.directory, bundle: true, platform: "node", format };
  const { warnings } = await build({ ...options, entryPoints: ["main.js"], outfile: `out/${file}` });
  expect(warnings).toEqual([]);
  expect(deployAndRun(file)).toEqual(expected);
});

test.each(FORMATS)("webpack, to %s", async (format, filename) => {
  const module = format === "esm";
  const stats = await promisify(createRequire(import.meta.url)(`${TOOLS_DIRECTORY}/webpack`))({
    mode: "production",
    target: "node20",
    context: project.directory,
    entry: "./main.js",
    output: { path: project.path("out"), filename, module },
    experiments: { outputModule: module },
  });
  expect(stats.toString("errors-warnings")).toBe("webpack compiled successfully");
  expect(deployAndRun(filename)).toEqual(expected);
});

test("Bun's bundler", () => {
  project.run(getRuntimePath("bun"), "build", "main.js", "--target=node", "--outfile=out/bun.mjs");
  expect(deployAndRun("bun.mjs")).toEqual(expected);
});

test("Jest", () => {
  project.write("jest/package.json", "{}");
  project.add("jest/job.js", "test/runtimes/node-job.ts", "cjs");
  project.add("jest/suite.js", "test/support/vector-suite.ts", "cjs");
  project.write(
    "jest/use.test.js",
    `test("the vectors", async () => {
      const report = await require("./suite.js").runSuite(require("receipt-hash"));
      expect(report).toMatchObject({ wasm: "available", failures: [] });
    }, 200000);
    test("receipt-hash/node", async () => {
      expect(await require("./job.js").runNodeJob(${JSON.stringify(server.directory)})).toEqual(${JSON.stringify(expected)});
    }, 200000);`,
  );
  const flags = ["--config", "jest/package.json", "--cacheDirectory", project.path("cache"), "--json"];
  expect(JSON.parse(project.run(`${TOOLS_DIRECTORY}/.bin/jest`, ...flags)).numPassedTests).toBe(2);
});

test("Jest, with ES modules", () => {
  project.write("jest-esm/package.json", '{"type":"module"}');
  project.write(
    "jest-esm/use.test.js",
    `import { ReceiptHashError, verifyRecord } from "receipt-hash";
    test("verifyRecord rejects with the sandbox's error class", async () => {
      const verifying = verifyRecord("{}", { bad: 1 });
      expect(verifying).toBeInstanceOf(Promise);
      await expect(verifying).rejects.toBeInstanceOf(ReceiptHashError);
    });`,
  );
  const jest = ["--experimental-vm-modules", `${TOOLS_DIRECTORY}/.bin/jest`, "--config", "jest-esm/package.json"];
  const report = project.run(process.execPath, ...jest, "--cacheDirectory", project.path("cache"), "--json");
  expect(JSON.parse(report).numPassedTests).toBe(1);
});

test("the files that Next.js traces for a deployment are enough to run", async () => {
  const { nodeFileTrace } = createRequire(import.meta.url)(`${TOOLS_DIRECTORY}/next/dist/compiled/@vercel/nft`);
  project.add("suite.js", "test/support/vector-suite.ts");
  const main = project.write(
    "traced.js",
    'import * as library from "receipt-hash"; import { runSuite } from "./suite.js"; console.log(JSON.stringify(await runSuite(library)));',
  );
  const { fileList } = await nodeFileTrace([main], { base: project.directory });
  for (const file of fileList) cpSync(project.path(file), server.path(`traced/${file}`));
  expect(JSON.parse(server.run(process.execPath, "traced/traced.js"))).toMatchObject({ failures: [] });
});

test("import and require give one error class, in Node and in a bundle", async () => {
  project.write("required.cjs", 'module.exports = require("receipt-hash").ReceiptHashError;');
  project.write(
    "both.js",
    'import { ReceiptHashError } from "receipt-hash"; import required from "./required.cjs"; console.log(required === ReceiptHashError);',
  );
  expect(project.run(process.execPath, "both.js")).toBe("true\n");
  for (const platform of ["node", "browser"]) {
    const options = { absWorkingDir: project.directory, bundle: true, platform };
    await build({ ...options, entryPoints: ["both.js"], outfile: "both.cjs" });
    expect(project.run(process.execPath, "both.cjs")).toBe("true\n");
  }
});
