// npm run bench:archive -- [--only PATTERN] [--keep DIRECTORY]
// Archiving a directory ledger into a directory, auditing the archive, and proving, as whole commands.

import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createInclusionProof, openLedger } from "receipt-hash";
import { createDirectoryBucket, folderStore } from "receipt-hash/node";
import { formatNumber } from "../../src/core/display.ts";
import {
  CLI,
  formatRatio,
  measureTimeAndMemory,
  resolveBenchPath,
  runCommand,
  runMeasurements,
  timeInterleaved,
} from "../commands/processes.ts";
import { computeMedian } from "../compare.ts";

const [PRIVATE_KEY, PUBLIC_KEY] = ["signer.key", "signer.pub"].map(resolveBenchPath);
const INCREMENT_COUNT = 3;
const CALLER_COUNT = 256;

if (!existsSync(PRIVATE_KEY)) {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  writeFileSync(PRIVATE_KEY, privateKey.export({ type: "pkcs8", format: "pem" }));
  writeFileSync(PUBLIC_KEY, publicKey.export({ type: "spki", format: "pem" }));
}

async function appendReceipts(directory: string, count: number): Promise<void> {
  const ledger = await openLedger(folderStore(directory), { signer: createPrivateKey(readFileSync(PRIVATE_KEY)) });
  let remaining = count;
  const runCaller = async (): Promise<void> => {
    while (remaining-- > 0) {
      const members = {
        agent: { id: `agent-${remaining % 100}` },
        model: { name: "large" },
        decision: { type: "review" },
      };
      await ledger.append({ ...members, input: `question ${remaining}`, output: { answer: remaining } });
    }
  };
  await Promise.all(Array.from({ length: CALLER_COUNT }, runCaller));
  await ledger.close();
}

const createVerifyCommand = (...args: string[]): string[] => [CLI, "verify", ...args, "--public-key", PUBLIC_KEY];

async function measureSize(receiptCount: number): Promise<string> {
  const roundCount = receiptCount > 100_000 ? 1 : 3;
  const [source, ledger, archive, plain, heads] = ["source", "ledger", "archive", "plain", "heads.json"].map((name) =>
    resolveBenchPath(`${receiptCount}-${name}`),
  );
  if (!existsSync(source)) await appendReceipts(source, receiptCount);
  const archiveCommand = [
    CLI,
    "archive",
    "--ledger",
    ledger,
    "--archive",
    archive,
    "--private-key",
    PRIVATE_KEY,
    "--origin",
    "example.com/log",
  ];
  const resetLedger = (): void => {
    for (const path of [ledger, archive, plain, heads]) rmSync(path, { recursive: true, force: true });
    cpSync(source, ledger, { recursive: true });
  };

  const rounds = Array.from({ length: roundCount }, () => {
    resetLedger();
    return [runCommand(createVerifyCommand(source)).ms, runCommand(archiveCommand).ms];
  });
  const [verifyMs, archiveMs] = [0, 1].map((column) => computeMedian(rounds.map((round) => round[column])));
  resetLedger();
  const memory = measureTimeAndMemory(archiveCommand);

  cpSync(`${archive}/receipts`, plain, { recursive: true });
  const [withTreeMs, withoutTreeMs] = timeInterleaved(
    roundCount,
    createVerifyCommand(archive),
    createVerifyCommand(plain),
  );
  runCommand(createVerifyCommand(archive, "--save-heads", heads));

  const incrementTimes: number[] = [];
  for (let round = 0; round < INCREMENT_COUNT; round++) {
    await appendReceipts(ledger, 1000);
    incrementTimes.push(runCommand(archiveCommand).ms);
  }
  const sinceMs = runCommand(createVerifyCommand(archive, "--since", heads)).ms;

  return [
    `archiving, as a fraction of verify's speed (target: 0.5×): ${formatRatio(verifyMs, archiveMs)}; ${memory}`,
    `adding 1,000 receipts: ${computeMedian(incrementTimes).toFixed(0)} ms`,
    `an audit with the tree, over one without (target: 1.1×): ${formatRatio(withTreeMs, withoutTreeMs)}`,
    `an audit of the 3,000 added receipts with --since: ${sinceMs.toFixed(0)} ms`,
    `most requests for one proof (target: 20): ${await countProofRequests(archive)}`,
  ].join("\n  ");
}

/** Proves the first receipt of each segment. The archive stands in for a content bucket, to count those requests too. */
async function countProofRequests(directory: string): Promise<number> {
  const bucket = createDirectoryBucket(directory);
  let requestCount = 0;
  const countingBucket: typeof bucket = {
    ...bucket,
    get: (...parameters) => {
      requestCount++;
      return bucket.get(...parameters);
    },
    list: (...parameters) => {
      requestCount++;
      return bucket.list(...parameters);
    },
  };
  let maxCount = 0;
  for (const name of readdirSync(`${directory}/receipts`)) {
    const { id } = JSON.parse(readFileSync(`${directory}/receipts/${name}`, "utf8").split("\n", 1)[0]);
    requestCount = 0;
    await createInclusionProof(countingBucket, id, { content: countingBucket });
    maxCount = Math.max(maxCount, requestCount);
  }
  return maxCount;
}

await runMeasurements(
  Object.fromEntries(
    [100_000, 1_000_000].map((count) => [`${formatNumber(count)} receipts`, () => measureSize(count)]),
  ),
);
