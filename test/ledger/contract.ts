// The one suite that every store passes: the scenarios, and writers that are killed or paused.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { openLedger } from "receipt-hash";
import { createDirectoryBucket, verifyArchive } from "receipt-hash/node";
import { expect, onTestFinished, test, vi } from "vitest";
import { Random } from "../../bench/random.ts";
import { createKeyFromSeed, createWorkspace, ISSUER } from "../support/records.ts";
import { runJob } from "./killed-job.ts";
import { createDraft, UNUSUAL_IDS } from "./scenarios.ts";

const SUCCESSOR = createKeyFromSeed(9);
export const KEYS = { issuer: ISSUER.privatePem, successor: SUCCESSOR.privatePem, publicKey: ISSUER.publicPem };

/** A process that appends without end. */
export interface Writer {
  /** The hashes of the receipts that it was told are durable. */
  acknowledged: string[];
  signal(name: NodeJS.Signals): void;
  kill(): Promise<unknown>;
}

/** An empty store, wherever it runs. */
export interface StoreFixture {
  run(
    scenario: string,
  ): Promise<{ acknowledged: { receipt_hash: string }[]; errors: string[]; heads: unknown; result }>;
  /** The text that the store's `read` returns. */
  readLines(): Promise<string>;
  startWriter(): Promise<Writer>;
  /** Runs a job of killed-job.ts, and resolves to false if it was killed. */
  runJob(job: { operation: string; id: string; killStep?: number }): Promise<boolean>;
  /** A directory with the content that the jobs stored. */
  exportContent(): Promise<string>;
  /** A directory that must verify as it is. */
  directory?: string;
}

/** Runs test/ledger/writer-process.ts on a directory or a table. `shell` is run before it. */
export function startNodeWriter(settings, shell = ""): Writer & { errors: string[] } {
  const command = [process.execPath, "--import", "tsx", "test/ledger/writer-process.ts"];
  const child = spawn("bash", ["-c", `${shell}\nexec "$@"`, "-", ...command], {
    env: { ...process.env, WRITER: JSON.stringify({ ...settings, key: KEYS.issuer }), TSX_DISABLE_CACHE: "1" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [acknowledged, errors] = [[], []];
  createInterface(child.stdout).on("line", (line) => (line.startsWith("sha256:") ? acknowledged : errors).push(line));
  const closed = once(child, "close");
  const kill = () => Promise.all([closed, child.kill("SIGKILL")]);
  onTestFinished(kill);
  return { acknowledged, errors, signal: (name) => child.kill(name), kill };
}

/** The `runJob` and `exportContent` of a store that Node opens. A job that is to be killed runs in a child process. */
export function createNodeJobRunner(settings, createStore): Pick<StoreFixture, "runJob" | "exportContent"> {
  const content = createWorkspace().path("content");
  return {
    exportContent: async () => content,
    async runJob(job) {
      if (!job.killStep) return runJob(createStore(), createDirectoryBucket(content), KEYS.issuer, job, undefined);
      const child = spawn(process.execPath, ["--import", "tsx", "test/ledger/writer-process.ts"], {
        env: { ...process.env, WRITER: JSON.stringify({ ...settings, key: KEYS.issuer, content, job }) },
        stdio: "inherit",
      });
      const [status, signal] = await once(child, "close");
      expect([0, "SIGKILL"]).toContain(status ?? signal);
      return status === 0;
    },
  };
}

export const waitUntil = (holds) => vi.waitUntil(holds, { timeout: 60_000, interval: 2 });

/** Waits until each writer has had more receipts acknowledged. */
export async function waitForProgress(...writers: Writer[]) {
  const before = writers.map(({ acknowledged }) => acknowledged.length);
  await waitUntil(() => writers.every(({ acknowledged }, index) => acknowledged.length > before[index] + 64));
}

/** Checks that `verify` passes, that each agent has one complete chain, and that these are stored. Returns all receipts. */
export async function expectValidLedger(
  fixture: Pick<StoreFixture, "readLines" | "directory">,
  hashes: string[],
  options = {},
) {
  const lines = await fixture.readLines();
  const receipts = lines
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  const newest = new Map();
  const breaks = receipts.filter((receipt) => {
    const before = newest.get(receipt.agent.id);
    newest.set(receipt.agent.id, receipt);
    return receipt.sequence !== (before?.sequence ?? 0) + 1 || receipt.previous_hash !== (before?.receipt_hash ?? null);
  });
  const stored = new Set(receipts.map((receipt) => receipt.receipt_hash));
  expect({ breaks, lost: hashes.filter((hash) => !stored.has(hash)) }).toEqual({ breaks: [], lost: [] });

  const source = fixture.directory ?? createWorkspace().write("receipts.jsonl", lines);
  let last = {};
  for await (last of verifyArchive([source], { publicKeys: [ISSUER.publicPem, SUCCESSOR.publicPem], ...options }));
  expect(last.summary).toMatchObject({ verdict: "verified", verified: receipts.length });
  return { receipts, heads: [...newest].map(([agent, receipt]) => [agent, receipt.receipt_hash]) };
}

/** The samples have three receipts of one agent, of which the first is pruned. */
export async function expectFormat2Sample(store) {
  const ledger = await openLedger(store, { signer: ISSUER.privateKey });
  expect([(await ledger.getReceipt("claim-2")).sequence, await store.getArchiveState()]).toEqual([2, "sample"]);
  await expect(ledger.append({ ...createDraft(0), id: "claim-1" })).rejects.toMatchObject({ code: "id-pruned" });
  expect((await ledger.append(createDraft(0, "triage"))).sequence).toBe(4);
}

const FAILED = "store-failed";

/** `isMultiProcess` is false where the platform allows only one process. */
export function testStoreContract(
  createFixture: () => StoreFixture | Promise<StoreFixture>,
  { isMultiProcess = true } = {},
) {
  test.each([
    ["2,000 concurrent appends", "concurrentAppends", 2000, []],
    ["two ledgers on the same chains", "twoLedgers", 600, []],
    ["a signer that answers out of order", "signerOutOfOrder", 300, []],
    ["a signer that fails once", "signerFailsOnce", 299, ["kms"]],
    ["a signer that hangs", "signerHangs", 59, ["signer-timeout"]],
    ["a signer that hangs until a signal aborts", "signerHangsUntilAborted", 31, ["aborted"]],
    ["bad drafts among good ones", "badDrafts", 3, ["invalid-argument", "invalid-receipt", "unsupported-value"]],
    ["a store that fails at each step", "storeFails", 4, [FAILED, FAILED, FAILED], 1],
    ["a rotated signing key", "rotatedKey", 20, []],
    ["NUL, lone surrogates and long keys", "unusualText", 2 * UNUSUAL_IDS.length, []],
    ["more agents than one transaction or one page holds", "manyAgents", 2200, []],
    ["complete and cancelled streams", "streams", 2, []],
  ])("%s", async (_title, scenario, count, expectedErrors, unacknowledged = 0) => {
    const fixture = await createFixture();
    const { acknowledged, errors, heads } = await fixture.run(scenario);
    expect([acknowledged.length, errors.sort()]).toEqual([count, expectedErrors]);
    const stored = await expectValidLedger(fixture, []);
    expect(stored.receipts).toHaveLength(count + unacknowledged);
    const byHash = new Map(stored.receipts.map((receipt) => [receipt.receipt_hash, receipt]));
    expect(acknowledged.map((receipt) => byHash.get(receipt.receipt_hash))).toEqual(acknowledged);
    expect(new Map(heads)).toEqual(new Map(stored.heads));
  });

  test("a signer that fails one call in ten costs about one append in ten", async () => {
    const fixture = await createFixture();
    const { acknowledged, errors } = await fixture.run("signerFailsOften");
    expect([acknowledged.length + errors.length, new Set(errors)]).toEqual([300, new Set(["kms"])]);
    expect(errors.length).toBeLessThan(75);
    const { receipts } = await expectValidLedger(
      fixture,
      acknowledged.map((receipt) => receipt.receipt_hash),
    );
    expect(receipts).toHaveLength(acknowledged.length);
  });

  test("an altered newest receipt is refused", async () => {
    const { errors, heads } = await (await createFixture()).run("alteredHead");
    expect([errors, heads]).toEqual([["ledger-damaged"], "ledger-damaged"]);
  });

  test("a retry returns the stored receipt, from any ledger; another draft is refused alone", async () => {
    const fixture = await createFixture();
    const { acknowledged, errors, result } = await fixture.run("retries");
    const { receipts } = await expectValidLedger(fixture, []);
    expect(receipts.map(({ id }) => id).sort()).toEqual([...UNUSUAL_IDS, "new-1", "new-2"].sort());
    const receiptsById = new Map(receipts.map((receipt) => [receipt.id, receipt]));
    expect(acknowledged).toHaveLength(3 * UNUSUAL_IDS.length + 2);
    expect(acknowledged).toEqual(acknowledged.map(({ id }) => receiptsById.get(id)));
    expect(errors).toEqual(Array(3).fill("id-conflict"));
    expect(result).toEqual([...UNUSUAL_IDS.map((id) => receiptsById.get(id)), null]);
  });

  test("of two agents that race for each id, one wins it", async () => {
    const fixture = await createFixture();
    const { acknowledged, errors } = await fixture.run("racingIds");
    expect([acknowledged.length, errors]).toEqual([200, Array(200).fill("id-conflict")]);
    expect((await expectValidLedger(fixture, [])).receipts).toHaveLength(200);
  });

  test("pages resume from a cursor, and miss nothing that was durable, while two ledgers append", async () => {
    const fixture = await createFixture();
    const { result } = await fixture.run("paging");
    expect(result).toMatchObject({ missedCount: 0, states: [null, "first", 'second "é"\n'] });
    expect(result.maxPageLength).toBeLessThanOrEqual(1000);
    const paged = await expectValidLedger({ readLines: async () => `${result.texts.join("\n")}\n` }, []);
    expect(paged.receipts).toHaveLength((await expectValidLedger(fixture, [])).receipts.length);
  });

  test("pages are bounded in bytes", async () => {
    const { result } = await (await createFixture()).run("largePages");
    expect(result.receiptCount).toBe(12);
    expect(result.maxPageBytes).toBeLessThan(5_000_000);
  });

  test("pruning removes an old prefix of each chain up to the cursor, and keeps ids, heads and the cursor", async () => {
    const { result, errors, acknowledged } = await (await createFixture()).run("pruning");
    expect(result).toEqual({
      prunedCounts: [4, 0],
      remaining: ["a4", "a5", "b2", "b3", "b4", "c1", "d1", "d2", "e1"],
      afterCursor: ["a4", "a5"],
      found: [{ receiptHash: acknowledged[0].receipt_hash, agent: "a" }, null],
    });
    expect(errors).toEqual(["id-pruned", "id-pruned"]);
    expect(acknowledged.slice(-3).map(({ id, sequence }) => `${id} ${sequence}`)).toEqual(["b2 2", "a6 6", "c2 2"]);
  });

  test("importing continues an outdated store, keeps a repeated id's first receipt, and refuses a fork", async () => {
    const fixture = await createFixture();
    expect((await fixture.run("importing")).result).toEqual({
      counts: [2, 3, 0],
      forkError: expect.stringContaining("differs from the archive's at sequence 5"),
      firstSequence: 2,
      nextSequence: 6,
    });
  });

  test.each(["append", "erase"])(
    "%s is killed at each step, and run again",
    { timeout: 600_000 },
    async (operation) => {
      const fixture = await createFixture();
      let stepCount = 0;
      for (let isFinished = false; !isFinished; ) {
        const id = `job-${++stepCount}`;
        if (operation === "erase") await fixture.runJob({ operation: "append", id });
        isFinished = await fixture.runJob({ operation, id, killStep: stepCount });
        await fixture.runJob({ operation, id });
      }
      expect(stepCount).toBeGreaterThan(8);
      const content = await fixture.exportContent();
      const { receipts } = await expectValidLedger(fixture, [], { content, requiredChecks: ["content"] });
      expect(receipts).toHaveLength(operation === "erase" ? 2 * stepCount : stepCount);
      const suffixes = operation === "erase" ? ["tombstone"] : ["input", "output", "salt-key"];
      const expectedKeys = Array.from({ length: stepCount }, (_, n) =>
        suffixes.map((suffix) => `job-${n + 1}.${suffix}`),
      );
      expect(readdirSync(content).sort()).toEqual(expectedKeys.flat().sort());
    },
  );

  test("kill -9 at random moments", async () => {
    const [fixture, random, writers] = [await createFixture(), new Random(5), []];
    for (let round = 0; round < 8; round++) {
      const writer = await fixture.startWriter();
      writers.push(writer);
      await waitForProgress(writer);
      await sleep(random.nextInteger(0, 30));
      await writer.kill();
    }
    await expectValidLedger(
      fixture,
      writers.flatMap((writer) => writer.acknowledged),
    );
  });

  test(
    isMultiProcess ? "two processes at once, alternately suspended with SIGSTOP" : "a writer paused with SIGSTOP",
    async () => {
      const [fixture, random] = [await createFixture(), new Random(6)];
      const writers = await Promise.all((isMultiProcess ? [1, 2] : [1]).map(() => fixture.startWriter()));
      for (let round = 0; round < 6; round++) {
        await waitForProgress(...writers);
        await sleep(random.nextInteger(0, 10));
        const paused = writers[round % writers.length];
        paused.signal("SIGSTOP");
        // Longer than the writers' lockTimeout.
        await sleep(300);
        paused.signal("SIGCONT");
      }
      for (const writer of writers) {
        await waitForProgress(writer);
        await writer.kill();
      }
      await expectValidLedger(
        fixture,
        writers.flatMap((writer) => writer.acknowledged),
      );
    },
  );
}
