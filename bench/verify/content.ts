// npm run bench:content -- [--only PATTERN] [--keep DIRECTORY]
// Times `verify` with content files: against native code, from a cold page cache, on S3, and at a million receipts.
// VERIFY_PEER is the optional native contender, a program that takes RECEIPTS PUBLIC_KEY_BASE64 [CONTENT].
// The cold row needs python3, and the S3 row needs `weed` on the PATH.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { buildSync } from "esbuild";
import { createS3Bucket } from "receipt-hash/node";
import { Semaphore } from "../../src/core/semaphore.ts";
import { startS3Server } from "../../test/support/s3.ts";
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
import { type ContentArchive, createContentArchive } from "./content-archives.ts";

const ROUNDS = 5;
const LATENCY_MS = 20;
const S3_RECEIPT_COUNT = 10_000;
const SEQUENTIAL_REQUEST_COUNT = 100;
const EVICTION_SCRIPT = `
import os, sys
for entry in os.scandir(sys.argv[1]):
    descriptor = os.open(entry.path, os.O_RDONLY)
    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    os.close(descriptor)`;

const createVerifyCommand = ({ receipts, key }: ContentArchive, ...flags: string[]): string[] => [
  CLI,
  "verify",
  receipts,
  "--public-key",
  key,
  ...flags,
];
const createContentCommand = (archive: ContentArchive): string[] =>
  createVerifyCommand(archive, "--content", archive.content);
const createFilesArchive = (): ContentArchive => createContentArchive("files", 40_000, { files: "distinct" });

function bundleScript(name: string): string {
  const outfile = resolveBenchPath(`${name}.cjs`);
  buildSync({ entryPoints: [`bench/verify/${name}.ts`], outfile, bundle: true, platform: "node" });
  return outfile;
}

function compareWithNative(archive: ContentArchive, content: string[]): string {
  const [program, ours] = [
    process.env.VERIFY_PEER,
    createVerifyCommand(archive, ...content.flatMap((path) => ["--content", path])),
  ];
  runCommand(ours);
  if (!program) return `${timeInterleaved(ROUNDS, ours)[0].toFixed(0)} ms; set VERIFY_PEER to compare`;
  const peer = { program, args: [archive.receipts, readFileSync(archive.key, "utf8"), ...content] };
  const [peerMs, oursMs] = timeInterleaved(ROUNDS, peer, ours);
  return formatRatio(peerMs, oursMs);
}

function measureColdCache(): string {
  const archive = createFilesArchive();
  const commands = [[bundleScript("read-files"), archive.receipts, archive.content], createContentCommand(archive)];
  // Dirty pages cannot be evicted.
  execFileSync("sync", ["--file-system", archive.content]);
  const timeColdRun = (command: string[]): number => {
    execFileSync("python3", ["-c", EVICTION_SCRIPT, archive.content]);
    return runCommand(command).ms;
  };
  const rounds = Array.from({ length: 3 }, () => commands.map(timeColdRun));
  const [readMs, coldMs] = commands.map((_, index) => computeMedian(rounds.map((round) => round[index])));
  return `${formatRatio(coldMs, readMs)}; against a warm cache ${formatRatio(coldMs, runCommand(commands[1]).ms)}`;
}

async function measureS3(): Promise<string> {
  const archive = createContentArchive("s3", S3_RECEIPT_COUNT, { files: "distinct" });
  const keys = readdirSync(archive.content);
  const server = await startS3Server();
  const proxy = spawn(process.execPath, [
    bundleScript("latency-proxy"),
    new URL(server.endpoint).port,
    `${LATENCY_MS}`,
  ]);
  try {
    const endpoint = `http://127.0.0.1:${Number((await once(proxy.stdout, "data"))[0])}`;
    const url = await server.createBucket();
    const [bucket, uploadSlots] = [createS3Bucket(url, server.options), new Semaphore(16)];
    await Promise.all(
      keys.map((key) => uploadSlots.runExclusive(() => bucket.put(key, readFileSync(`${archive.content}/${key}`)))),
    );

    const delayedBucket = createS3Bucket(url, { ...server.options, endpoint });
    const start = performance.now();
    for (const key of keys.slice(0, SEQUENTIAL_REQUEST_COUNT)) await delayedBucket.get(key);
    const sequentialMs = ((performance.now() - start) * keys.length) / SEQUENTIAL_REQUEST_COUNT;
    Object.assign(process.env, server.env, { AWS_ENDPOINT_URL: endpoint });
    return formatRatio(sequentialMs, timeInterleaved(3, createVerifyCommand(archive, "--content", url))[0]);
  } finally {
    proxy.kill();
    await server.stop();
  }
}

await runMeasurements({
  "100,000 receipts alone (target: 3× native)": () =>
    compareWithNative(createContentArchive("alone", 1e5, { files: "none" }), []),
  "40,000 receipts with 4 kB and 1.5 kB files (target: 2× native)": () => {
    const archive = createFilesArchive();
    return compareWithNative(archive, [archive.content]);
  },
  "a cold page cache (target: 1.2× the time of reading the files, 32 at a time)": measureColdCache,
  "a salt key for each receipt, against unsalted files": () => {
    const archives = [
      createFilesArchive(),
      createContentArchive("salted", 40_000, { files: "distinct", isSalted: true }),
    ];
    const [unsaltedMs, saltedMs] = timeInterleaved(ROUNDS, ...archives.map(createContentCommand));
    return formatRatio(unsaltedMs, saltedMs);
  },
  "on S3 with 20 ms of latency (target: 50× one request at a time)": measureS3,
  "growth from 100,000 to 1,000,000 receipts with content (target: linear)": () =>
    [1e5, 1e6]
      .map((count) =>
        measureTimeAndMemory(createContentCommand(createContentArchive(`linked-${count}`, count, { files: "linked" }))),
      )
      .join("; "),
});
