import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ReceiptHashError } from "../../../src/core/errors.ts";
import { SystemResourceError } from "../../../src/core/read-errors.ts";
import { getSegmentKey } from "../../../src/log/layout.ts";
import { verifyArchive } from "../../../src/node.ts";
import { ORIGIN } from "../../ledger/archive/harness.ts";
import { auditRecords, createTar, createZip, prefixWithDirectory } from "../../support/archives.ts";
import {
  createJwk,
  createReceipt,
  createWorkspace,
  formatJsonLines,
  ISSUER,
  UNTRUSTED_SIGNER,
} from "../../support/records.ts";
import { createArchive, signCheckpoint } from "./harness.ts";

const UNPUBLISHED = "nothing shows this to be the published log";

/** An archive of 4 and then 3 receipts, with the checkpoint after each batch. */
async function createTwoBatches() {
  const archive = createArchive();
  const checkpoints = [await archive.addBatch("abab"), await archive.addBatch("acc")];
  const receipts = archive.store.listReceipts();
  const summarize = async (options) => (await archive.audit(options)).summary;
  const setReceipts = (records) => {
    archive.remove("receipts/");
    archive.write(getSegmentKey(0), formatJsonLines(records));
  };
  return { ...archive, checkpoints, receipts, summarize, setReceipts };
}

describe("an archive's own checkpoint", () => {
  test("an honest archive verifies, and the headline says what is not shown", async () => {
    const { summarize } = await createTwoBatches();
    expect(await summarize()).toMatchObject({
      verdict: "verified",
      verified: 7,
      skippedFiles: 0,
      unchecked: ["content", "chain ends", "time"],
      notes: [UNPUBLISHED],
      logs: [{ origin: ORIGIN, treeSize: 7, unloggedCount: 0 }],
    });
  });

  test("it is checked in a directory, a tar and a zip, and with compressed segments", async () => {
    const { bucket, checkpoints, read, remove, write } = await createTwoBatches();
    const lastSegment = read(getSegmentKey(4));
    remove(getSegmentKey(4));
    for (const [segment, status] of [
      [lastSegment, 0],
      [lastSegment.replace(/.*\n$/, ""), 1],
    ]) {
      write(`${getSegmentKey(4)}.gz`, gzipSync(segment));
      const files = prefixWithDirectory(
        "handover/log",
        Object.fromEntries([...bucket.objects].map(([key, bytes]) => [key, Buffer.from(bytes)])),
      );
      const { run } = createWorkspace({
        ...files,
        "a.tar": await createTar(files),
        "a.zip": await createZip(files),
        head: checkpoints[0],
      });
      for (const source of ["handover/log", "handover", "a.tar", "a.zip"])
        expect(run(`verify ${source} --public-key issuer.pub --head head`).status, source).toBe(status);
    }
  });

  test.each([
    ["missing", (archive) => archive.bucket.objects.delete("checkpoint")],
    ["malformed", (archive) => archive.write("checkpoint", "hello\n")],
    ["unsigned", (archive) => archive.write("checkpoint", archive.read("checkpoint").split("\n\n")[0])],
    [
      "signed by another key",
      (archive) => archive.write("checkpoint", signCheckpoint(archive.receipts, { key: UNTRUSTED_SIGNER })),
    ],
    [
      "signed over another text",
      (archive) =>
        archive.write(
          "checkpoint",
          archive.read("checkpoint").replace(/—.*\n/, /—.*\n/.exec(archive.checkpoints[0])[0]),
        ),
    ],
    ["stored under another size", (archive) => archive.write("checkpoints/4", archive.read("checkpoint"))],
  ])("one that is %s is invalid", async (_name, damage) => {
    const archive = await createTwoBatches();
    damage(archive);
    expect(await archive.summarize()).toMatchObject({ verdict: "failed", findings: [{ code: "checkpoint-invalid" }] });
  });

  test.each([
    [{ issuer: "acme", exp: 1 }, "verified"],
    [{ issuer: "acme", revoked: true }, "failed"],
    [{ issuer: "other" }, "failed"],
  ])("its signer has the constraints %o", async (constraints, verdict) => {
    const { receipts, write, summarize } = await createTwoBatches();
    write("checkpoint", signCheckpoint(receipts, { key: UNTRUSTED_SIGNER }));
    const publicKeys = [createJwk(ISSUER, { issuer: "acme" }), createJwk(UNTRUSTED_SIGNER, constraints)];
    expect((await summarize({ publicKeys })).verdict).toBe(verdict);
  });

  test("with no key the run is incomplete", async () => {
    const { summarize } = await createTwoBatches();
    expect(await summarize({ publicKeys: [] })).toMatchObject({
      verdict: "incomplete",
      findingCounts: { "no-trusted-key": 1 },
    });
  });

  test("a mismatch names the receipts, with or without chains", async () => {
    const { receipts, setReceipts, summarize } = await createTwoBatches();
    const stranger = createReceipt({ id: "stranger", agent: { id: "z" } });
    for (const [records, message, id] of [
      [receipts.slice(0, -1), `${receipts[6].receipt_hash}, logged at index 6, is missing`, undefined],
      [receipts.toSpliced(2, 0, stranger), "index 2 is not one that the checkpoint covers", "stranger"],
      [[receipts[1], receipts[0], ...receipts.slice(2)], "logged at index 0 is now at index 1", "a1"],
    ]) {
      setReceipts(records);
      for (const chain of [true, false]) {
        const { findings } = await summarize({ chain });
        expect(findings.map(({ code }) => code)).toEqual(["root-hash-mismatch", "root-hash-mismatch"]);
        expect([findings[1].message, findings[1].records[0].id]).toEqual([expect.stringContaining(message), id]);
      }
    }
  });

  test("a segment or checkpoint that cannot be read is incomplete, and an outage is an error", async () => {
    const { bucket, checkpoints, remove, write, summarize } = await createTwoBatches();
    const options = { heads: checkpoints[1] };
    remove(getSegmentKey(4));
    write(`${getSegmentKey(4)}.zst`, Buffer.from("28b52ffd0000000000", "hex"));
    const summary = await summarize(options);
    expect([summary.verdict, summary.findingCounts]).toEqual([
      "incomplete",
      { "unread-source": 1, "checkpoint-unchecked": 1 },
    ]);
    expect(summary.headsWithheld).toBeDefined();

    // From the sources, so that it knows these error classes.
    const auditBucket = async () => {
      for await (const item of verifyArchive([bucket], { ...options, publicKeys: [ISSUER.publicPem], jobs: 1 }))
        if ("summary" in item) return item.summary.verdict;
    };
    const { get } = bucket;
    const failCheckpoint = (error) => {
      bucket.get = (key, getOptions) => (key === "checkpoint" ? Promise.reject(error) : get(key, getOptions));
    };
    failCheckpoint(new ReceiptHashError("unreadable", "EACCES"));
    expect(await auditBucket()).toBe("incomplete");
    failCheckpoint(new SystemResourceError("the service is down"));
    await expect(auditBucket()).rejects.toThrow("the service is down");
  });

  test("a log that is cut back to an earlier checkpoint fails while the later one is stored", async () => {
    const { checkpoints, write, remove, summarize } = await createTwoBatches();
    write("checkpoint", checkpoints[0]);
    expect(await summarize()).toMatchObject({ verdict: "verified", notes: [UNPUBLISHED, "3 receipts not yet logged"] });
    remove(getSegmentKey(4));
    expect((await summarize()).findingCounts).toEqual({ "root-hash-mismatch": 1 });
  });
});

describe("published checkpoints", () => {
  test("chain ends count as checked up to the largest", async () => {
    const { checkpoints, summarize } = await createTwoBatches();
    const requiredChecks = ["heads"];
    expect(await summarize({ heads: checkpoints, requiredChecks })).toMatchObject({
      verdict: "verified",
      unchecked: ["content", "time"],
      notes: [],
    });
    expect(await summarize({ heads: checkpoints[0], requiredChecks })).toMatchObject({
      verdict: "incomplete",
      notes: ["3 receipts after the published checkpoint"],
      chains: [{ end: "open" }, { end: "checkpoint" }, { end: "open" }],
    });
    expect((await summarize({ requiredChecks })).verdict).toBe("incomplete");
  });

  test("one is compared by origin, size and root alone, however it was saved", async () => {
    const { checkpoints, summarize } = await createTwoBatches();
    const text = `\ufeff${checkpoints[1].split("\n\n")[0].replaceAll("\n", "\r\n")}`;
    expect((await summarize({ heads: createWorkspace({ text }).path("text") })).logs[0].publishedSize).toBe(7);
  });

  test("one of another log, a larger one, and one with no archive each fail", async () => {
    const { checkpoints, receipts, summarize } = await createTwoBatches();
    for (const heads of [signCheckpoint(receipts, { origin: "other" }), signCheckpoint([...receipts, receipts[0]])])
      expect((await summarize({ heads })).verdict).toBe("failed");
    expect((await auditRecords(receipts, { heads: checkpoints[1] })).summary.findingCounts).toEqual({
      "head-missing": 1,
    });
  });

  test("no edit, removal, reordering or re-signing of what one covers passes, even by the key's holder", async () => {
    const mutation = fc.record({
      kind: fc.constantFrom("edit", "reseal", "remove", "remove and reseal", "truncate", "swap", "insert", "re-sign"),
      position: fc.nat(),
      /** How much of the archive's own metadata the forger rewrites or deletes. */
      coverUp: fc.constantFrom("none", "checkpoint", "all", "origin", "delete"),
      chain: fc.boolean(),
    });
    const batches = fc.array(fc.stringMatching(/^[abc]{2,5}$/), { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(batches, fc.nat(), mutation, async (agentBatches, publishedIndex, forgery) => {
      const archive = createArchive();
      const checkpoints = [];
      for (const agents of agentBatches) checkpoints.push(await archive.addBatch(agents));
      const options = { heads: checkpoints[publishedIndex % checkpoints.length], chain: forgery.chain };
      expect((await archive.audit(options)).summary.verdict).toBe("verified");

      const forged = forgeReceipts(archive.store.listReceipts(), Number(options.heads.split("\n")[1]), forgery);
      archive.remove("receipts/");
      archive.write(getSegmentKey(0), formatJsonLines(forged));
      if (forgery.coverUp !== "none" && forgery.coverUp !== "checkpoint")
        archive.remove("checkpoint", "tile/", "index/");
      if (forgery.coverUp !== "none" && forgery.coverUp !== "delete")
        archive.write("checkpoint", signCheckpoint(forged, forgery.coverUp === "origin" ? { origin: "renamed" } : {}));
      expect((await archive.audit(options)).summary.verdict).toBe("failed");
    });
    await fc.assert(property, { seed: 23, numRuns: 150 });
  });
});

/** Links and signs every receipt again, so that the chains are valid. */
function resealReceipts(receipts) {
  const heads = new Map();
  return receipts.map(({ receipt_hash: _hash, signature: _signature, ...body }) => {
    const head = heads.get(body.agent.id);
    const receipt = createReceipt({
      ...body,
      sequence: (head?.sequence ?? 0) + 1,
      previous_hash: head?.receipt_hash ?? null,
    });
    heads.set(body.agent.id, receipt);
    return receipt;
  });
}

function forgeReceipts(receipts, coveredCount, { kind, position }) {
  const index = position % coveredCount;
  const otherIndex = (index + 1) % coveredCount;
  const edited = receipts.with(index, { ...receipts[index], metadata: { edited: true } });
  const { receipt_hash: _hash, signature: _signature, ...body } = receipts[index];
  return {
    edit: () => edited,
    reseal: () => resealReceipts(edited),
    remove: () => receipts.toSpliced(index, 1),
    "remove and reseal": () => resealReceipts(receipts.toSpliced(index, 1)),
    truncate: () => receipts.slice(0, index),
    swap: () => receipts.with(index, receipts[otherIndex]).with(otherIndex, receipts[index]),
    insert: () => receipts.toSpliced(index, 0, createReceipt({ id: "new", agent: { id: "z" } })),
    "re-sign": () => receipts.with(index, createReceipt(body, UNTRUSTED_SIGNER)),
  }[kind]();
}

describe("a monthly audit", () => {
  /** January has more receipts than one tile. */
  async function auditJanuary() {
    const [archive, since] = [createArchive(), createWorkspace().path("january")];
    const older = await archive.addBatch("ab");
    const january = await archive.addBatch("abc".repeat(100));
    expect((await archive.audit({ saveHeads: since })).summary.verdict).toBe("verified");
    return { archive, since, older, january };
  }

  test("it reads only the new receipts, and checks older published checkpoints from the tiles", async () => {
    const { archive, since, older, january } = await auditJanuary();
    expect(JSON.parse(readFileSync(since, "utf8")).checkpoints).toEqual([january]);
    const february = await archive.addBatch("aad");
    archive.bucket.requests.length = 0;
    expect((await archive.audit({ since, heads: [older, february], requiredChecks: ["heads"] })).summary).toMatchObject(
      {
        verdict: "verified",
        verified: 3,
        notes: ["302 receipts of an earlier audit not read again"],
      },
    );
    expect(archive.bucket.requests.filter((request) => /^get receipts/i.test(request))).toEqual([
      expect.stringContaining(getSegmentKey(302)),
    ]);
    const forgedOlder = signCheckpoint(archive.store.listReceipts().slice(1, 3));
    expect((await archive.audit({ since, heads: forgedOlder })).summary.findingCounts).toEqual({
      "root-hash-mismatch": 1,
    });
  });

  test("a month with nothing new verifies, and says so", async () => {
    const { archive, since, january } = await auditJanuary();
    const { summary } = await archive.audit({ since, heads: january, requiredChecks: ["heads"] });
    expect(summary).toMatchObject({ verdict: "verified", verified: 0 });
    expect(summary.notes).toContain("nothing is new since the earlier audit");
  });

  test("without its tiles, or with a bare checkpoint, the whole log is read", async () => {
    const { archive, since, january } = await auditJanuary();
    await archive.addBatch("a");
    expect((await archive.audit({ since: january })).summary).toMatchObject({ verdict: "verified", verified: 303 });
    archive.remove("tile/");
    expect((await archive.audit({ since })).summary).toMatchObject({ verdict: "verified", verified: 303 });
  });

  test("a log that does not extend the saved checkpoint fails, although its chains do", async () => {
    const { since } = await auditJanuary();
    for (const options of [{}, { origin: "renamed" }]) {
      const reordered = createArchive();
      for (const agents of ["ba", "abc".repeat(100), "a"]) await reordered.addBatch(agents, options);
      const { findings } = (await reordered.audit({ since })).summary;
      expect(findings.map(({ code }) => code)).toEqual([options.origin ? "head-missing" : "root-hash-mismatch"]);
    }
  });

  test("a receipt that an audit saw before it was logged must not vanish", async () => {
    const { archive, since, january } = await auditJanuary();
    await archive.addBatch("d");
    archive.write("checkpoint", january);
    archive.remove("checkpoints/303");
    const next = createWorkspace().path("february");
    await archive.audit({ since, saveHeads: next });
    archive.remove(getSegmentKey(302));
    expect((await archive.audit({ since: next, heads: january })).summary.findingCounts).toEqual({ "head-missing": 1 });
  });

  test("receipts that were not yet logged are audited again, and their chains continue", async () => {
    const { archive, since, january } = await auditJanuary();
    const [february, next] = [await archive.addBatch("aad"), createWorkspace().path("february")];
    archive.write("checkpoint", january);
    await archive.audit({ since, saveHeads: next });
    archive.write("checkpoint", february);
    await archive.addBatch("da");
    expect((await archive.audit({ since: next })).summary).toMatchObject({
      verdict: "verified",
      verified: 5,
      findings: [],
    });
  });
});
