// Ledgers and archives as sources.
import { appendFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { openLedger } from "receipt-hash";
import { createDirectoryBucket, folderStore } from "receipt-hash/node";
import { describe, expect, test } from "vitest";
import { listEntries, readObject } from "../../../src/buckets/objects.ts";
import { auditSources } from "../../support/archives.ts";
import { createTar, createZip } from "../../support/containers.ts";
import { createMemoryBucket } from "../../support/memory-bucket.ts";
import { createChain, createWorkspace, formatJsonLines, ISSUER } from "../../support/records.ts";

const draft = { agent: { id: "triage" }, model: {}, decision: { type: "review" }, input: "", output: "" };
const edited = JSON.stringify({ ...createChain(1)[0], id: "edited" });
const CLEAN = { verdict: "verified", findings: [], skippedFiles: 0 };

async function createLedger(receiptCount) {
  const workspace = createWorkspace();
  const store = folderStore(workspace.path("ledger"));
  const ledger = await openLedger(store, { signer: ISSUER.privateKey });
  const append = (count) => Promise.all(Array.from({ length: count }, () => ledger.append(draft)));
  await append(receiptCount);
  return { ...workspace, store, ledger, append };
}

describe("a ledger's directory", () => {
  test("verifies while two writers use it", async () => {
    const { path, ledger } = await createLedger(1);
    const other = await openLedger(folderStore(path("ledger")), { signer: ISSUER.privateKey });
    let isAuditing = true;
    const writers = [ledger, other].map(async (writer) => {
      while (isAuditing) await writer.append(draft);
    });
    try {
      for (let run = 0; run < 10; run++) expect((await auditSources(path("ledger"))).summary).toMatchObject(CLEAN);
    } finally {
      isAuditing = false;
      await Promise.all(writers);
    }
  });

  test("may end in an unfinished line or an empty segment, but not in an edited receipt", async () => {
    const { path, write } = await createLedger(2);
    appendFileSync(path("ledger/0000000001.jsonl"), edited.slice(0, 300));
    expect((await auditSources(path("ledger"))).summary).toMatchObject({ ...CLEAN, verified: 2, skippedFiles: 1 });
    appendFileSync(path("ledger/0000000001.jsonl"), edited.slice(300));
    write("ledger/0000000002.jsonl", "");
    expect((await auditSources(path("ledger"))).summary).toMatchObject({ verdict: "failed", failed: 1, findings: [] });
  });

  test.each([edited, gzipSync(edited), `INFO ${edited}`])(
    "does not hide a record under one of its own names",
    async (content) => {
      const { path, write } = await createLedger(2);
      write("ledger/INDEX", content);
      expect((await auditSources(path("ledger"))).summary.verdict).not.toBe("verified");
    },
  );

  test("verifies after pruning", async () => {
    const { path, ledger, append } = await createLedger(3);
    const options = { origin: "example.com/log", pruneBefore: new Date(Date.now() + 1000) };
    await ledger.archiveReceipts(createDirectoryBucket(path("archive")), options);
    await append(1);
    expect((await auditSources([path("archive"), path("ledger")])).summary).toMatchObject({
      verdict: "verified",
      skippedFiles: 0,
    });
  });

  test("is also read through the store", async () => {
    const { store } = await createLedger(3);
    expect((await auditSources(store.read())).summary).toMatchObject({ ...CLEAN, verified: 3 });
  });
});

describe("an archive", () => {
  async function createArchive() {
    const context = await createLedger(3);
    const bucket = createMemoryBucket();
    const archive = () => context.ledger.archiveReceipts(bucket, { origin: "example.com/log" });
    await archive();
    const readFiles = async (prefix = "") => {
      const files = {};
      for await (const { key } of listEntries(bucket)) files[prefix + key] = Buffer.from(await readObject(bucket, key));
      return files;
    };
    return { ...context, bucket, archive, readFiles };
  }

  test.each([
    ["a directory", (files) => Object.fromEntries(Object.entries(files).map(([key, bytes]) => [`in/${key}`, bytes]))],
    ["a tar.gz", async (files) => ({ in: gzipSync(await createTar(files)) })],
    ["a zip in a tar", async (files) => ({ in: await createTar({ "a.zip": await createZip(files) }) })],
  ])("is recognized below the top of %s", async (_name, pack) => {
    const files = await (await createArchive()).readFiles("2027/log/");
    const audit = async (each) => (await auditSources(createWorkspace(await pack(each)).path("in"))).summary;
    expect(await audit(files)).toMatchObject({ ...CLEAN, verified: 3 });
    expect(await audit({ ...files, "2027/log/tile/extra": edited })).toMatchObject({ verdict: "failed", failed: 1 });
    const staged = { "2027/log/.receipt-hash-staging/0a/1": edited.slice(0, -9) };
    expect(await audit({ ...files, ...staged })).toMatchObject(CLEAN);
    const { "2027/log/checkpoint": _, ...rest } = files;
    expect((await audit(rest)).findingCounts).toEqual({ "checkpoint-invalid": 1 });
  });

  test("is read only past `since`", async () => {
    const { bucket, archive, append, path } = await createArchive();
    await auditSources(bucket, { saveHeads: path("heads.json") });
    await append(2);
    await archive();
    const requestedKeys = [];
    const get = (key, options) => requestedKeys.push(key) && bucket.get(key, options);
    const { summary } = await auditSources({ ...bucket, get }, { since: path("heads.json") });
    expect(summary).toMatchObject({ ...CLEAN, verified: 2 });
    expect(requestedKeys.filter((key) => key.startsWith("receipts/"))).toEqual(["receipts/0000000000000003.jsonl"]);
  });

  test("is not given by its checkpoint", async () => {
    const { readFiles, write } = await createArchive();
    await expect(auditSources(write("checkpoint", (await readFiles()).checkpoint))).rejects.toThrow("--head");
  });

  test("is not suggested by another program's `checkpoint`", async () => {
    const files = {
      "in/a.jsonl": formatJsonLines(createChain(2)),
      "in/model/checkpoint": 'model_checkpoint_path: "a"',
    };
    expect((await auditSources(createWorkspace(files).path("in"))).summary).toMatchObject({
      ...CLEAN,
      skippedFiles: 1,
    });
  });
});

test("only a named file with one record is checked without its chain", async () => {
  const fourth = JSON.stringify(createChain(4)[3]);
  const { path } = createWorkspace({
    "lone/a.jsonl": fourth,
    gzip: gzipSync(fourth),
    tar: await createTar({ a: fourth }),
  });
  const audit = async (name) => Object.keys((await auditSources(path(name))).summary.findingCounts);
  expect(await Promise.all(["lone/a.jsonl", "gzip", "lone", "tar"].map(audit))).toEqual([
    [],
    [],
    ["starts-mid-chain"],
    ["starts-mid-chain"],
  ]);
});
