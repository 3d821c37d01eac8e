// npm run bench:ledger -- [--only PATTERN]
// Sealing and the ledger, against the same steps by hand. The Postgres row needs POSTGRES_URL, and the workerd rows
// need what `npm run test:runtimes` needs. The directories go under TMPDIR, which must be on a real disk.

import { execFileSync } from "node:child_process";
import { sign } from "node:crypto";
import { closeSync, fdatasyncSync, mkdtempSync, openSync, readFileSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { transformSync } from "esbuild";
import pg from "pg";
import { type LedgerOptions, openLedger, postgresStore, type Receipt, sealReceipt } from "receipt-hash";
import { folderStore } from "receipt-hash/node";
import { formatNumber } from "../../src/core/display.ts";
import { computeMedian } from "../compare.ts";
import { attachSignature, linkByHand, privateKey, publicKey, sealByHand } from "./by-hand.ts";
import type { ChildResult } from "./child.ts";
import { createDraftGenerator, type DraftShape, type Previous, SALT_KEY } from "./drafts.ts";
import { type Contender, compareRates, createConcurrentContender } from "./timing.ts";
import { measureInWorkerd } from "./workerd.ts";

const CALLER_COUNT = 256;
const scratch = mkdtempSync(join(tmpdir(), "receipt-hash-bench-"));
const createDirectory = (): string => mkdtempSync(join(scratch, "ledger-"));

const formatRatio = (target: string, [ours, peer]: number[]): string =>
  `${(ours / peer).toFixed(2)}× (target: ${target}), ${formatNumber(Math.round(ours))} against ${formatNumber(Math.round(peer))} a second`;

async function createLedgerContender(
  callerCount: number,
  shape: DraftShape,
  options: Partial<LedgerOptions> = {},
): Promise<Contender> {
  const key = shape.isSalted ? SALT_KEY : undefined;
  const ledger = await openLedger(folderStore(createDirectory()), { signer: privateKey, key, ...options });
  const next = createDraftGenerator(shape);
  return createConcurrentContender(callerCount, () => ledger.append(next()));
}

function createPeerContender(shape: DraftShape, keep: (receipt: Previous) => void = () => {}): Contender {
  const next = createDraftGenerator(shape);
  let previous: Previous | undefined;
  return createConcurrentContender(1, () => {
    previous = sealByHand(next(), previous);
    keep(previous);
  });
}

const createDirectoryRow = (target: string, shape: DraftShape) => async (): Promise<string> =>
  formatRatio(target, await compareRates(await createLedgerContender(CALLER_COUNT, shape), createPeerContender(shape)));

async function measureSlowSigner(): Promise<string> {
  const signer = (message: Uint8Array): Promise<Buffer> => sleep(10).then(() => sign(null, message, privateKey));
  const next = createDraftGenerator();
  let previous: Previous | undefined;
  const peer = createConcurrentContender(1, async () => {
    const linked = linkByHand(next(), previous);
    previous = attachSignature(linked, await signer(Buffer.from(linked.receipt_hash)));
  });
  return formatRatio(
    "50×",
    await compareRates(await createLedgerContender(CALLER_COUNT, {}, { signer, publicKey }), peer),
  );
}

async function measureSealReceipt(): Promise<string> {
  const next = createDraftGenerator();
  let previous: Receipt | undefined;
  const ours = createConcurrentContender(1, async () => {
    previous = await sealReceipt(Object.assign(next(), { previous }), { signer: privateKey });
  });
  return formatRatio("1.1×", await compareRates(ours, createPeerContender({})));
}

async function measureOneCaller(): Promise<string> {
  const file = openSync(join(createDirectory(), "receipts.jsonl"), "a");
  const peer = createPeerContender({}, (receipt) => {
    writeSync(file, `${JSON.stringify(receipt)}\n`);
    fdatasyncSync(file);
  });
  return formatRatio(
    "0.9×",
    await compareRates(await createLedgerContender(1, {}), peer).finally(() => closeSync(file)),
  );
}

async function measurePostgres(): Promise<string> {
  if (!process.env.POSTGRES_URL) return "not measured: set POSTGRES_URL";
  const pool = new pg.Pool({ connectionString: process.env.POSTGRES_URL });
  const [table, peerTable] = ["ours", "peer"].map((name) => `bench_${name}_${process.pid}`);
  await pool.query(
    `CREATE TABLE ${peerTable} (agent text, sequence bigint, hash text, receipt text, PRIMARY KEY (agent, sequence))`,
  );
  const ledger = await openLedger(postgresStore(pool, { table }), { signer: privateKey });
  const next = createDraftGenerator();
  const lockedTransaction = async (): Promise<void> => {
    const [draft, client] = [next(), await pool.connect()];
    await client.query("BEGIN; SELECT pg_advisory_xact_lock(1)");
    const newest = `SELECT sequence::int, hash AS receipt_hash FROM ${peerTable} WHERE agent = $1 ORDER BY ${peerTable}.sequence DESC LIMIT 1`;
    const receipt = sealByHand(draft, (await client.query(newest, [draft.agent.id])).rows[0]);
    const values = [draft.agent.id, receipt.sequence, receipt.receipt_hash, JSON.stringify(receipt)];
    await client.query(`INSERT INTO ${peerTable} VALUES ($1, $2, $3, $4)`, values);
    await client.query("COMMIT");
    client.release();
  };
  try {
    return formatRatio(
      "10×",
      await compareRates(
        createConcurrentContender(CALLER_COUNT, () => ledger.append(next())),
        createConcurrentContender(CALLER_COUNT, lockedTransaction),
      ),
    );
  } finally {
    await pool.query(`DROP TABLE ${table}, ${peerTable}`);
    await pool.end();
  }
}

async function measureMillionReceipts(): Promise<string> {
  const [directory, receiptCount, shape] = [createDirectory(), 1_000_000, { hasId: true, agentCount: 100 }];
  const ledger = await openLedger(folderStore(directory), { signer: privateKey });
  const next = createDraftGenerator(shape);
  let remainingCount = receiptCount;
  const appendRemaining = async (): Promise<void> => {
    while (remainingCount-- > 0) await ledger.append(next());
  };
  await Promise.all(Array.from({ length: CALLER_COUNT }, appendRemaining));
  const nextOfOneAgent = createDraftGenerator({ hasId: true });
  const ours = createConcurrentContender(CALLER_COUNT, () => ledger.append(nextOfOneAgent()));
  const ratio = formatRatio("1.7×", await compareRates(ours, createPeerContender({ hasId: true })));
  const { milliseconds, addedBytes } = runChild("open", directory);
  const memory = `${(addedBytes / receiptCount).toFixed(0)} bytes a receipt (target: 100)`;
  return `${ratio}; opening and a first append take ${milliseconds.toFixed(0)} ms (target: 1,000) and ${memory}`;
}

/** Runs a job of child.ts, in a new process so that its memory can be measured. */
function runChild(job: string, directory: string): ChildResult {
  // Compiled here, since a TypeScript loader would add its own memory.
  const { code } = transformSync(readFileSync("bench/ledger/child.ts", "utf8"), { loader: "ts" });
  const args = ["--input-type=module", "--eval", code, job, directory];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

async function measureLargeOutput(): Promise<string> {
  const runs = Object.fromEntries(["put", "append", "sealStream"].map((job) => [job, [] as ChildResult[]]));
  for (let round = 0; round < 3; round++) {
    for (const [job, results] of Object.entries(runs)) {
      const directory = createDirectory();
      results.push(runChild(job, directory));
      rmSync(directory, { recursive: true });
    }
  }
  const getTime = (job: string): number => computeMedian(runs[job].map(({ milliseconds }) => milliseconds));
  const describe = (job: string): string =>
    `${job} ${(getTime("put") / getTime(job)).toFixed(2)}× in ${Math.max(...runs[job].map(({ peakMb }) => peakMb))} MB`;
  return `${["append", "sealStream", "put"].map(describe).join(", ")} (${Math.round(getTime("put"))} ms; target: 0.8×, 150 MB)`;
}

const ROWS: Record<string, () => Promise<string>> = {
  "directory, durable": createDirectoryRow("1.7×", {}),
  "directory, ids checked": createDirectoryRow("1.7×", { hasId: true }),
  "directory, salted": createDirectoryRow("2×", { isSalted: true }),
  "directory, 10 ms signer": measureSlowSigner,
  "directory, one caller": measureOneCaller,
  "sealReceipt alone": measureSealReceipt,
  postgres: measurePostgres,
  "other: 1,000 agents": createDirectoryRow("none", { agentCount: 1000 }),
  "other: 100 B of content": createDirectoryRow("none", { length: 80 }),
  "other: 100 kB of Japanese": createDirectoryRow("none", { length: 26_000, script: "japanese" }),
  "workerd, 2 kB": async () => formatRatio("none", await measureInWorkerd(1700, 4000)),
  "workerd, 200 kB": async () => formatRatio("none", await measureInWorkerd(170_000, 600)),
  "a million receipts": measureMillionReceipts,
  "a 2 GB output": measureLargeOutput,
};

const { values } = parseArgs({ options: { only: { type: "string", default: "" } } });
try {
  for (const [name, measure] of Object.entries(ROWS)) {
    if (new RegExp(values.only, "i").test(name)) console.log(`${name.padEnd(28)}${await measure()}`);
  }
} finally {
  rmSync(scratch, { recursive: true });
}
