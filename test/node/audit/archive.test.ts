// The arguments of `verifyArchive`, and the environments that it runs in.
import { generateKeyPairSync } from "node:crypto";
import { openLedger } from "receipt-hash";
import { createDirectoryBucket, folderStore, verifyArchive } from "receipt-hash/node";
import { expect, test } from "vitest";
import { auditRecords, auditSources } from "../../support/archives.ts";
import { createChain, createWorkspace, formatJsonLines, ISSUER } from "../../support/records.ts";

/** Enough to start the threads and to build the curve tables. */
const LARGE_ARCHIVE = formatJsonLines(createChain(3500));

test("it takes a store's read(), a content bucket and a ledger's heads() as they are", async () => {
  const { path } = createWorkspace();
  const [store, content] = [folderStore(path("ledger")), createDirectoryBucket(path("content"))];
  const ledger = await openLedger(store, { signer: ISSUER.privateKey, content });
  const appendReceipt = (id) =>
    ledger.append({
      id,
      agent: { id: "triage" },
      model: {},
      decision: { type: "review" },
      input: `about ${id}`,
      output: "yes",
    });
  for (const id of ["a", "b"]) await appendReceipt(id);
  await ledger.eraseContent("a", { reason: "request 17" });
  const options = { publicKeys: [ISSUER.publicPem], heads: await ledger.heads(), requiredChecks: ["content", "heads"] };
  const items = [];
  for await (const item of verifyArchive(store.read(), { ...options, content })) items.push(item);
  const expected = { verdict: "verified", verified: 3, unchecked: [], notes: ["content of 1 receipt erased"] };
  expect(items.at(-1).summary).toMatchObject(expected);
  await ledger.close();
  expect(
    (await auditSources(path(""), { ...options, content: path("content"), exclude: "issuer.*" })).summary,
  ).toMatchObject({
    ...expected,
    unchecked: ["2 excluded files"],
  });
});

test.each([
  [{ head: [] }, '"head"'],
  [{ engine: "native" }, "engine"],
  [{ content: {} }, "content must be"],
  [{ content: "" }, "content must be"],
  [{ resume: true }, "resume must be"],
  [{ chain: false, since: `sha256:${"0".repeat(63)}1` }, "no chains"],
  [{ heads: Promise.resolve({}) }, "heads()"],
])("it refuses the options %j", async (options, message) => {
  await expect(auditRecords(createChain(1), options)).rejects.toMatchObject({
    code: "invalid-argument",
    message: expect.stringContaining(message),
  });
});

test("it names the keys of a set that it skipped", async () => {
  const keys = [ISSUER.publicKey, generateKeyPairSync("ec", { namedCurve: "P-521" }).publicKey];
  const publicKeys = [{ keys: keys.map((key) => key.export({ format: "jwk" })) }];
  const { summary } = await auditRecords(createChain(2), { publicKeys });
  expect(summary.verdict).toBe("verified");
  expect(summary.limitations).toContainEqual(expect.stringContaining("P-521"));
});

test("--engine js gives the same output, and compiles no WebAssembly", () => {
  const trap = `for (const name of ["Module", "compile", "instantiate"]) WebAssembly[name] = function () { console.error(new Error().stack); process.exit(9); };`;
  const { run } = createWorkspace({
    data: formatJsonLines(createChain(300)),
    "c/STR-1.input": "other",
    "trap.cjs": trap,
  });
  const args = "verify data --public-key issuer.pub --content c --json";
  expect(run(args, "", ["--require", "./trap.cjs"]).status).toBe(9);
  expect(run(`${args} --engine js`, "", ["--require", "./trap.cjs"])).toMatchObject({
    stderr: "",
    status: 1,
    stdout: run(args).stdout,
  });
});

test("under Node's permission model, it runs on one thread", () => {
  const { run } = createWorkspace({ data: LARGE_ARCHIVE, "c/STR-1.input": "input 1\n" });
  const flag = process.allowedNodeEnvironmentFlags.has("--permission") ? "--permission" : "--experimental-permission";
  const args = "verify data --public-key issuer.pub --content c --jobs 2";
  const { status, stdout } = run(args);
  expect(run(args, "", [flag, "--allow-fs-read=*"])).toMatchObject({ status, stdout });
  expect(stdout).toContain("3,500 incomplete");
});
