// Content in buckets: known keys, the concurrent listing, salt keys, tombstones and compression.
import { execFileSync } from "node:child_process";
import { hkdfSync } from "node:crypto";
import { symlinkSync } from "node:fs";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { createProfile, hash, saltedProfile } from "../../src/index.ts";
import { auditRecords, getProblemCodes, prefixWithDirectory } from "../support/archives.ts";
import { computeSha256 } from "../support/common.ts";
import { createMemoryBucket } from "../support/memory-bucket.ts";
import {
  createChain,
  createJwk,
  createReceipt,
  createWorkspace,
  formatJsonLines,
  ISSUER,
  UNTRUSTED_SIGNER,
} from "../support/records.ts";

const createContentFiles = (receipts) =>
  Object.fromEntries(
    receipts.flatMap(({ id, sequence }) => [
      [`${id}.input`, `input ${sequence}\n`],
      [`${id}.output`, `{"n":${sequence}}`],
    ]),
  );

/** Audits against a directory and against a bucket object, which must give the same results. */
async function auditContent(records, files, options = {}) {
  const directory = createWorkspace(prefixWithDirectory("content", files)).path("content");
  const bucket = createMemoryBucket({ files, name: directory, pageSize: 2, chunkSize: 5 });
  const fromDirectory = await auditRecords(records, { content: directory, ...options });
  const fromBucket = await auditRecords(records, { content: bucket, ...options });
  const getChecks = ({ results, summary }) => [results.map(({ checks }) => checks), summary.notes, summary.verdict];
  expect(getChecks(fromBucket)).toEqual(getChecks(fromDirectory));
  return { ...fromDirectory, codes: fromDirectory.results.map(getProblemCodes) };
}

describe("the listing", () => {
  const receipts = createChain(3);

  /** The listing's second page is withheld until all six known keys have been requested. */
  function createSlowlyListedBucket(files) {
    let resolveAllRequested: (value?: unknown) => void;
    const allRequested = new Promise((resolve) => (resolveAllRequested = resolve));
    const countRequests = (method) => bucket.requests.filter((request) => request.startsWith(method)).length;
    const onRequest = (method) => {
      if (countRequests("get") === 6) resolveAllRequested();
      return method === "list" && countRequests("list") === 2 && allRequested;
    };
    const bucket = createMemoryBucket({ files: { ...createContentFiles(receipts), ...files }, pageSize: 2, onRequest });
    return bucket;
  }

  test("does not delay the requests for known keys, and each is requested once", async () => {
    const content = createSlowlyListedBucket({});
    expect((await auditRecords(receipts, { content })).summary).toMatchObject({ verdict: "verified", notes: [] });
    expect(content.requests.filter((request) => request.startsWith("get"))).toHaveLength(6);
  });

  test("may reveal a further copy after the known key has matched, and that copy is checked", async () => {
    const { results } = await auditRecords(receipts, {
      content: createSlowlyListedBucket({ "z/STR-2.input": "other" }),
    });
    expect(results.map(getProblemCodes)).toEqual(["", "copies-differ", ""]);
  });

  test.each(["get", "list"])("a failed %s request ends the run with no verdict", async (failingMethod) => {
    const onRequest = (method) => method === failingMethod && Promise.reject(new Error("connection reset"));
    const content = createMemoryBucket({ files: createContentFiles(receipts), onRequest });
    await expect(auditRecords(receipts, { content })).rejects.toThrow("connection reset");
  });

  test("counts the content that no receipt names, also if a receipt is given twice", async () => {
    const files = createContentFiles(createChain(5));
    expect((await auditContent(receipts, files)).summary.notes).toEqual(["4 content files that no record names"]);
    expect((await auditContent([...receipts, ...receipts], { ...files, "a/b": "" })).summary.notes).toContain(
      "5 content files that no record names",
    );
  });
});

test("an id that is not a plain name is never part of a request", async () => {
  const content = createMemoryBucket({ files: { "STR-1.input": "" } });
  const records = ["../STR-1", "a/b", "a\0", "."].map((id) => createReceipt({ id }));
  const { results } = await auditRecords(records, { content, chain: false });
  expect(results.map(getProblemCodes)).toEqual(Array(4).fill("content-missing,content-missing"));
  expect(content.requests).toEqual(["list "]);
});

test("a known key that is a FIFO or an external link is unreadable, and an internal link is followed", async () => {
  const receipts = createChain(2);
  const { path } = createWorkspace({ outside: "input 1\n", "c/STR-2.input": "input 2\n", "c/STR-3.output": '{"n":2}' });
  symlinkSync(path("outside"), path("c/STR-1.input"));
  execFileSync("mkfifo", [path("c/STR-1.output")]);
  symlinkSync("STR-3.output", path("c/STR-2.output"));
  const { results } = await auditRecords(receipts, { content: path("c") });
  expect(results.map(getProblemCodes)).toEqual(["unreadable,unreadable", ""]);
});

test.each([0, 4096, 2 ** 18 - 1, 2 ** 18, 2 ** 18 + 1, 2 ** 20 + 1, 2 ** 22 - 1])(
  "all of a file of %i bytes is hashed",
  async (size) => {
    const input = "x".repeat(size);
    const { path, write } = createWorkspace({ "c/STR-1.output": '{"n":1}' });
    const receipt = createReceipt({ decision: { input_hash: computeSha256(input) } });
    const getInputCheck = async (content) => {
      write("c/STR-1.input", content);
      return (await auditRecords([receipt], { content: path("c") })).results[0].checks.input;
    };
    expect(await getInputCheck(input)).toEqual({ status: "passed" });
    expect(await getInputCheck(`${input}\n`)).toMatchObject({
      code: "content-mismatch",
      hint: expect.stringContaining("newline"),
    });
  },
);

describe("a salt key", () => {
  const [key, otherKey] = [new Uint8Array(32).fill(1), new Uint8Array(32).fill(2)];
  const decision = {};
  for (const [side, content] of Object.entries({ input: "question", output: "answer" })) {
    decision[`${side}_profile`] = saltedProfile("binary", { key, info: side });
    decision[`${side}_hash`] = hash(Buffer.from(content), decision[`${side}_profile`], { key, receiptId: "STR-1" });
  }
  const receipts = [createReceipt({ decision })];
  const files = { "STR-1.input": "question", "STR-1.output": "answer" };

  test.each([
    ["beside the content", { "STR-1.salt-key": key }, ""],
    ["under another name of its receipt", { "keys/STR-1/salt-key.bin": key }, ""],
    ["beside a wrong one", { "STR-1.salt-key": otherKey, "old/STR-1.salt-key": key }, ""],
    ["with changed content", { "STR-1.salt-key": key, "STR-1.output": "other" }, "content-mismatch"],
    ["of another receipt", { "STR-2.salt-key": key }, "salt-missing,salt-missing"],
    ["that is wrong", { "STR-1.salt-key": otherKey }, "salt-wrong,salt-wrong"],
  ])("%s", async (_name, moreFiles, code) => {
    expect((await auditContent(receipts, { ...files, ...moreFiles })).codes).toEqual([code]);
  });

  test("that is wrong, or one side's salt, given as a salt does not show that the content changed", async () => {
    const inputSalt = new Uint8Array(hkdfSync("sha256", key, "STR-1", "input", 32));
    expect((await auditContent(receipts, files, { salt: otherKey })).codes).toEqual(["salt-wrong,salt-wrong"]);
    expect((await auditContent(receipts, files, { salt: inputSalt })).codes).toEqual(["salt-wrong"]);
    expect((await auditContent(receipts, files, { salt: key })).codes).toEqual([""]);
  });
});

describe("a tombstone", () => {
  const [receipt] = createChain(1);
  const [emptyDigest, binary] = [computeSha256(""), createProfile("binary")];
  const createErasure = (erasedMembers = {}, signer = ISSUER) => {
    const erased_receipt = { id: receipt.id, receipt_hash: receipt.receipt_hash, ...erasedMembers };
    const sides = { input_hash: emptyDigest, output_hash: emptyDigest, input_profile: binary, output_profile: binary };
    const decision = { type: "content_erased", erased_receipt, reason: "request 17", ...sides };
    return createReceipt({ sequence: 2, previous_hash: receipt.receipt_hash, decision }, signer);
  };
  const auditWithTombstone = (erasure, files = {}, options = {}) =>
    auditContent([receipt], { "STR-1.tombstone": formatJsonLines([erasure]), ...files }, options);

  test("makes absent content `erased`, and leaves content that is present checked", async () => {
    const { results, summary } = await auditWithTombstone(createErasure(), { "STR-1.output": '{"n":1}' });
    expect(results[0].checks).toMatchObject({
      input: { status: "skipped", code: "erased" },
      output: { status: "passed" },
    });
    expect(summary.verdict).toBe("verified");
    expect((await auditWithTombstone(createErasure(), { "STR-1.output": "{}" })).codes).toEqual(["content-mismatch"]);
  });

  test.each([
    ["names another id", createErasure({ id: "STR-9" })],
    ["names another receipt_hash", createErasure({ receipt_hash: emptyDigest })],
    ["names content that had no receipt", createErasure({ receipt_hash: null })],
    ["is signed by an untrusted key", createErasure({}, UNTRUSTED_SIGNER)],
    ["was edited", { ...createErasure(), metadata: { edited: true } }],
    ["is an ordinary receipt", receipt],
    ["is not a record", "erased"],
  ])("is ignored if it %s", async (_name, erasure) => {
    expect((await auditWithTombstone(erasure)).codes).toEqual(["content-missing,content-missing"]);
  });

  test("counts under another trusted key only if that has the same issuer", async () => {
    const auditWithIssuers = async (issuer) => {
      const keys = [createJwk(ISSUER, { issuer: "acme" }), createJwk(UNTRUSTED_SIGNER, { issuer })];
      return (await auditWithTombstone(createErasure({}, UNTRUSTED_SIGNER), {}, { publicKeys: [{ keys }] })).codes;
    };
    expect(await auditWithIssuers("acme")).toEqual([""]);
    expect(await auditWithIssuers("other")).toEqual(["content-missing,content-missing"]);
  });
});

describe("compressed content", () => {
  const zstdFrame = Buffer.concat([Buffer.from("28b52ffd2008410000", "hex"), Buffer.from("input 1\n")]);
  const getInputCheck = async (name, bytes, decision = {}) =>
    (await auditContent([createReceipt({ decision })], { [name]: bytes })).results[0].checks.input;
  const binary = { input_profile: createProfile("binary") };

  test.each([
    ["STR-1.input.zst", "zstd", zstdFrame, {}],
    ["STR-1.input.zst", "zstd", zstdFrame, binary],
    ["STR-1.input", "zstd", zstdFrame, {}],
    ["STR-1.input", "gzip", gzipSync("input 1\n"), {}],
    ["STR-1.input.xz", "xz", Buffer.concat([Buffer.from("fd377a585a00", "hex"), Buffer.alloc(2 ** 20)]), binary],
    ["STR-1.input.br", "Brotli", brotliCompressSync("input 1\n"), binary],
  ])("%s in %s is incomplete", async (name, format, bytes, decision) => {
    expect(await getInputCheck(name, bytes, decision)).toMatchObject({
      status: "incomplete",
      message: expect.stringContaining(`${name} is in ${format}`),
    });
  });

  test("passes if it matches as stored, and a name alone does not excuse a mismatch", async () => {
    const decision = { ...binary, input_hash: computeSha256(zstdFrame) };
    expect((await getInputCheck("STR-1.input.zst", zstdFrame, decision)).status).toBe("passed");
    expect((await getInputCheck("STR-1.input.zst", "other")).status).toBe("failed");
    expect((await getInputCheck("STR-1.input", zstdFrame, binary)).status).toBe("failed");
  });
});

test("a record without a side is named if other records have their content", async () => {
  const receipts = createChain(3);
  const records = [
    { receipt: receipts[0], input: "input 1\n", output: { n: 1 } },
    { receipt: receipts[1], input: "input 2\n" },
    receipts[2],
  ];
  expect((await auditRecords(records)).summary.findings).toMatchObject([
    { code: "content-omitted", message: expect.stringContaining("no output"), records: [{ id: "STR-2", line: 2 }] },
    { code: "content-omitted", message: expect.stringContaining("no input or output"), records: [{ id: "STR-3" }] },
  ]);
  expect((await auditRecords(receipts)).summary.findings).toEqual([]);
});

test("bytes beyond the largest file that is read whole are hashed too", async () => {
  const input = "x".repeat(2 ** 22);
  const receipts = [createReceipt({ decision: { input_hash: computeSha256(input) } })];
  const content = createWorkspace({ "c/STR-1.input": `${input}x` }).path("c");
  expect((await auditRecords(receipts, { content })).results[0].checks.input.code).toBe("content-mismatch");
});
