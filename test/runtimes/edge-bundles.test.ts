// What a bundle contains, and when a Worker initialises the kernels.
import { readdirSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { SIGNATURES_BEFORE_TABLE } from "../../src/keys/curves/precomputed-verifier.ts";
import receipts from "../../vectors/receipts.json" with { type: "json" };
import { computeSha256 } from "../support/common.ts";
import { Project } from "./harness.ts";
import { startWorkerd } from "./workerd.ts";

const project = new Project();
afterAll(() => project.remove());

/** Serves a Worker that answers with `expression` and with the number of instances that the request created. */
async function runWorker(imports: string, expression: string, flags: string[] = []) {
  project.write(
    "worker.js",
    `${imports}
    export default {
      async fetch() {
        let instanceCount = 0;
        WebAssembly.Instance = class extends WebAssembly.Instance {
          number = ++instanceCount;
        };
        return Response.json({ result: ${expression}, instanceCount });
      },
    };`,
  );
  const worker = await startWorkerd(project, ["worker.js"], { flags });
  onTestFinished(() => worker.stop());
  return (await fetch(worker.url)).json();
}

describe.each([
  ["receipt-hash", []],
  ["receipt-hash/hash", ["nodejs_compat"]],
])("from %s", (entry, flags) => {
  test("a bundle that imports only canonicalize is under 6 kB gzipped", () => {
    const bundle = project.bundle(
      `import { canonicalize } from "${entry}"; console.log(canonicalize({ b: 1, a: "é" }));`,
    );
    expect(gzipSync(bundle).length).toBeLessThan(6000);
    expect(project.run(process.execPath, project.write("bundle.js", bundle))).toBe('{"a":"é","b":1}\n');
  });

  test("a Worker that only hashes has no curve code, and instantiates the kernels before its first request", async () => {
    const imports = `import { hash, hashValue } from "${entry}";`;
    expect(await runWorker(imports, '[hash("e\\u0301", "text"), hashValue([0.5])]', flags)).toEqual({
      result: [computeSha256("é"), computeSha256("[0.5]")],
      instanceCount: 0,
    });
    const wasmFiles = readdirSync(project.path("out")).filter((name) => name.endsWith(".wasm"));
    expect(wasmFiles).toEqual([expect.stringMatching(/core\.wasm$/)]);
    expect(readFileSync(project.path("out/worker.js"), "utf8")).not.toMatch(/ed25519|p-?256|new WebAssembly\.Module/i);
  });
});

test.each([
  ["with the curve kernels", [], 1],
  ["on the host alone where start-up compilation is disabled", ["disallow_eval_during_startup"], 0],
])("a Worker verifies a recurring key %s", async (_, flags, curveInstanceCount) => {
  const { record, options } = receipts.cases[0];
  const imports = `import { verifyReceipt } from "receipt-hash";
    const options = ${JSON.stringify(options)};
    async function verifyRepeatedly() {
      const verdicts = new Set();
      for (let count = 0; count < ${2 * SIGNATURES_BEFORE_TABLE}; count++)
        verdicts.add((await verifyReceipt(${JSON.stringify(record)}, options)).verdict);
      return [...verdicts];
    }`;
  // Reading a record takes one instance of the core module.
  expect(await runWorker(imports, "await verifyRepeatedly()", flags)).toEqual({
    result: [receipts.cases[0].verdict],
    instanceCount: 1 + curveInstanceCount,
  });
});
