// A year of an issuer who follows the manual, on the public API, with an audit each month.
import { cpSync, rmSync } from "node:fs";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { createInclusionProof, openLedger, restoreLedger, verifyRecord } from "../../../src/index.ts";
import { folderStore } from "../../../src/node.ts";
import { auditSources } from "../../support/archives.ts";
import { toUtf8 } from "../../support/common.ts";
import { createMemoryBucket } from "../../support/memory-bucket.ts";
import { createJwk, createKeyFromSeed, createWorkspace } from "../../support/records.ts";
import { startTimestampAuthority } from "../../support/timestamp-authority.ts";

const authority = await startTimestampAuthority();
afterAll(() => authority.close());

const createDraft = (id) => ({
  id: `call-${id}`,
  agent: { id: `agent-${id % 3}` },
  model: { name: "large" },
  decision: { type: "review" },
  input: `question ${id}`,
});

/** Rethrows any error but those with one of `codes`. */
const allowCodes = (promise, ...codes) => promise.catch((error) => expect(codes, error.message).toContain(error.code));

class Issuer {
  keys = [createKeyFromSeed(1)];
  callCount = 0;
  sealedIds = [];
  storeCount = 0;
  /** How many more writes to the buckets succeed. */
  remainingWrites = Infinity;

  constructor(path) {
    this.path = path;
    const onRequest = (method) => {
      if ((method === "put" || method === "delete") && this.remainingWrites-- <= 0) throw new Error("crashed");
    };
    [this.content, this.archive] = ["content", "archive"].map((name) => createMemoryBucket({ name, onRequest }));
  }

  getStorePath = () => this.path(`ledger-${this.storeCount}`);

  async restart() {
    this.ledger = await openLedger(folderStore(this.getStorePath()), {
      signer: this.keys.at(-1).privateKey,
      content: this.content,
    });
  }

  /** Runs `operation` until the process crashes at a write, and then again in a new process. */
  async retryAfterCrash(writeCount, operation) {
    this.remainingWrites = writeCount % 8;
    await Promise.allSettled([operation()]);
    this.remainingWrites = Infinity;
    await this.restart();
    await operation();
  }

  runArchiver = (options = {}) =>
    this.ledger.archiveReceipts(this.archive, { origin: "example.com/log", tsaUrl: authority.url, ...options });

  appendCall = (id) => this.ledger.append({ ...createDraft(id), output: { answer: id } });
  pickSealedId = (choice) => this.sealedIds[choice % this.sealedIds.length];
}

const EVENTS = {
  async append(issuer, choice) {
    const id = issuer.callCount++;
    await issuer.retryAfterCrash(choice, () => issuer.appendCall(id));
    issuer.sealedIds.push(id);
  },
  retry: (issuer, choice) => allowCodes(issuer.appendCall(issuer.pickSealedId(choice)), "id-pruned", "content-erased"),
  async crashInMidStream(issuer) {
    const { writable, readable } = issuer.ledger.sealStream(createDraft(issuer.callCount++), { startReceipt: true });
    await Promise.all([writable.getWriter().write(toUtf8("first token")), readable.getReader().read()]);
    await issuer.restart();
  },
  rotateKey(issuer) {
    issuer.keys.push(createKeyFromSeed(issuer.keys.length + 1));
    return issuer.restart();
  },
  erase: (issuer, choice) =>
    issuer.retryAfterCrash(choice, () =>
      issuer.ledger.eraseContent(`call-${issuer.pickSealedId(choice)}`, { reason: "request" }),
    ),
  crashWhileArchiving: (issuer, choice) => issuer.retryAfterCrash(choice, issuer.runArchiver),
  prune: (issuer) => issuer.runArchiver({ pruneBefore: new Date("2100-01-01") }),
  backUp(issuer) {
    rmSync(issuer.path("backup"), { recursive: true, force: true });
    cpSync(issuer.getStorePath(), issuer.path("backup"), { recursive: true });
  },
  async restore(issuer, choice) {
    await issuer.runArchiver();
    issuer.storeCount++;
    if (choice % 2 === 0) cpSync(issuer.path("backup"), issuer.getStorePath(), { recursive: true });
    await restoreLedger(folderStore(issuer.getStorePath()), issuer.archive);
    await issuer.restart();
  },
  async authorityOutage(issuer) {
    authority.isAvailable = false;
    await allowCodes(issuer.runArchiver(), "archive-incomplete");
    authority.isAvailable = true;
  },
};

test("an honest issuer passes each monthly audit, an audit of the year, and a customer's check", async () => {
  const event = fc.tuple(fc.constantFrom("append", "append", ...Object.keys(EVENTS)), fc.nat(1000));
  const year = fc.array(fc.array(event, { maxLength: 5 }), { minLength: 12, maxLength: 12 });
  const property = fc.asyncProperty(year, async (months) => {
    const { path } = createWorkspace();
    const issuer = new Issuer(path);
    await issuer.restart();
    await EVENTS.append(issuer, 7);
    EVENTS.backUp(issuer);
    const getTrustOptions = () => ({
      publicKeys: [{ keys: issuer.keys.map((key) => createJwk(key, { issuer: "acme" })) }],
      tsaRootCertificates: authority.rootCertificate,
    });
    const expectVerified = async (options) => {
      const requiredChecks = ["content", "heads", "time"];
      const { summary, results } = await auditSources([issuer.archive], {
        ...getTrustOptions(),
        content: issuer.content,
        requiredChecks,
        ...options,
      });
      const unverified = results.filter(({ verdict }) => verdict !== "verified");
      expect(summary.verdict, JSON.stringify([summary, unverified])).toBe("verified");
    };

    const checkpoints = [];
    for (const [month, events] of months.entries()) {
      for (const [name, choice] of events) await EVENTS[name](issuer, choice);
      checkpoints.push(toUtf8((await issuer.runArchiver()).checkpoint));
      const since = month > 0 ? path(`heads-${month - 1}`) : undefined;
      await expectVerified({ heads: checkpoints.at(-1), since, saveHeads: path(`heads-${month}`) });
    }
    await expectVerified({ heads: checkpoints });
    const proof = await createInclusionProof(issuer.archive, `call-${issuer.sealedIds.at(-1)}`, {
      content: issuer.content,
    });
    expect((await verifyRecord(proof, { ...getTrustOptions(), requiredChecks: ["time"] })).verdict).toBe("verified");
  });
  await fc.assert(property, { seed: 20270106, numRuns: 5, endOnFailure: true });
});
