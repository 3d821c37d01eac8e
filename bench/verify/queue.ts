// npm run bench:queue -- [--only PATTERN]
// Times `verify --queue` with one and with two single-threaded workers. It needs redis-server on PATH.
import { type ChildProcess, spawn } from "node:child_process";
import { linkSync, mkdirSync, readFileSync } from "node:fs";
import { createProfile, hash } from "receipt-hash";
import { findFreePorts } from "../../test/support/s3.ts";
import { generateMultilingualText, generateRepeated, writeChunks } from "../commands/files.ts";
import { CLI, formatRatio, resolveBenchPath, runMeasurements, timeInterleaved } from "../commands/processes.ts";
import { exportPem, generateReceiptChain, KEYS } from "./archives.ts";

const children: ChildProcess[] = [];

function startProcess(program: string, args: string[], readyText: string): Promise<void> {
  const child = spawn(program, args);
  children.push(child);
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("exit", () => reject(new Error(`${program} exited before it was ready`)));
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (chunk) => chunk.includes(readyText) && resolve());
  });
}

/** Every content file is a hard link to one text of `contentBytes`. */
function compareWorkerCounts(queueUrls: string[], receiptCount: number, contentBytes: number): string {
  const directory = resolveBenchPath(`content-${receiptCount}`);
  mkdirSync(directory);
  const textPath = writeChunks(
    `${directory}.txt`,
    generateRepeated("", generateMultilingualText().slice(0, 2000).toWellFormed(), contentBytes, ""),
  );
  const digest = hash(readFileSync(textPath), "text");
  const receipts = generateReceiptChain(receiptCount, (id) => {
    for (const side of ["input", "output"]) linkSync(textPath, `${directory}/${id}.${side}`);
    return { input_hash: digest, output_hash: digest, output_profile: createProfile("text") };
  });
  const receiptsPath = writeChunks(
    `${directory}.jsonl`,
    Array.from(receipts, (receipt) => `${JSON.stringify(receipt)}\n`),
  );
  const keyPath = writeChunks(resolveBenchPath("key.pub"), [exportPem(KEYS.ed25519.publicKey)]);
  const args = [CLI, "verify", receiptsPath, "--public-key", keyPath, "--content", directory, "--queue"];
  const [oneWorkerMs, twoWorkersMs] = timeInterleaved(3, ...queueUrls.map((url) => [...args, url]));
  return formatRatio(oneWorkerMs, twoWorkersMs);
}

try {
  const [port] = await findFreePorts(1);
  await startProcess("redis-server", ["--bind", "127.0.0.1", "--port", `${port}`, "--save", ""], "Ready to accept");
  // Database 1 has one worker, and database 2 has two.
  const queueUrls = [1, 2].map((database) => `redis://127.0.0.1:${port}/${database}`);
  for (const url of [...queueUrls, queueUrls[1]])
    await startProcess(process.execPath, [CLI, "worker", "--queue", url, "--jobs", "1"], "the worker is ready");
  await runMeasurements({
    "two workers against one: 30,000 receipts with 4 kB files": () => compareWorkerCounts(queueUrls, 30_000, 4000),
    "two workers against one: 4,000 receipts with 250 kB files": () => compareWorkerCounts(queueUrls, 4000, 250_000),
    "two workers against one: 200 receipts with 5 MB files": () => compareWorkerCounts(queueUrls, 200, 5e6),
  });
} finally {
  for (const child of children) child.kill("SIGKILL");
}
