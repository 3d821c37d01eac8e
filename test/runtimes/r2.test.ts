import { buildSync } from "esbuild";
import { afterAll, beforeAll, expect, test } from "vitest";
import { CONTRACT_CASES } from "../buckets/contract.ts";
import { startMiniflare } from "./miniflare.ts";

let worker: Awaited<ReturnType<typeof startMiniflare>>;
beforeAll(async () => {
  const [bundle] = buildSync({
    entryPoints: ["test/runtimes/r2-worker.ts"],
    bundle: true,
    format: "esm",
    write: false,
  }).outputFiles;
  worker = await startMiniflare({ modules: true, script: bundle.text, r2Buckets: ["BUCKET"] });
});
afterAll(() => worker?.miniflare.dispose());

async function expectCasePasses(title, fault?) {
  const response = await fetch(worker.url, { method: "POST", body: JSON.stringify({ title, fault }) });
  expect(await response.json()).toEqual({ stagedKeys: [] });
}

test.each(Object.keys(CONTRACT_CASES))("%s", (title) => expectCasePasses(title));

test.each(["throttling", "lost response"])("conditional writes are retried after %s", async (fault) => {
  await expectCasePasses("ifMatch fails for a stale etag and for a missing object", fault);
  await expectCasePasses("a large stream is stored, and ifAbsent applies to it", fault);
});
