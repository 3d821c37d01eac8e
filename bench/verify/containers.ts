// npm run bench:containers -- [--only PATTERN]
// Times `verify` on containers and on nested records, against the same receipts as JSON Lines.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { writeChunks } from "../commands/files.ts";
import { CLI, formatRatio, resolveBenchPath, runMeasurements, timeInterleaved } from "../commands/processes.ts";
import { exportPem, generateReceiptChain, KEYS } from "./archives.ts";

const RECEIPT_COUNT = 60_000;
const EVENTS_PER_BATCH = 100;
const ROUND_COUNT = 5;

const keyPath = writeChunks(resolveBenchPath("ed25519.pub"), [exportPem(KEYS.ed25519.publicKey)]);
const receipts = Array.from(generateReceiptChain(RECEIPT_COUNT), (receipt) => ({
  id: receipt.id,
  text: JSON.stringify(receipt),
}));
const writeLines = (name: string, lines: string[]): string =>
  writeChunks(resolveBenchPath(name), [`${lines.join("\n")}\n`]);
const linesPath = writeLines(
  "receipts.jsonl",
  receipts.map(({ text }) => text),
);
const directory = resolveBenchPath("receipts");
mkdirSync(directory, { recursive: true });
for (const { id, text } of receipts) writeFileSync(`${directory}/${id}.json`, text);

function compareWithLines(path: string): string {
  const commands = [linesPath, path].map((source) => [CLI, "verify", source, "--public-key", keyPath]);
  const [linesMs, otherMs] = timeInterleaved(ROUND_COUNT, ...commands);
  return formatRatio(linesMs, otherMs);
}

function createContainer(program: string, flags: string, name: string): string {
  execFileSync(program, [flags, name, "receipts"], { cwd: resolveBenchPath(".") });
  return resolveBenchPath(name);
}

await runMeasurements({
  "a zip of one-receipt files (target: 0.6×)": () => compareWithLines(createContainer("zip", "-qr", "receipts.zip")),
  "a tar of one-receipt files": () => compareWithLines(createContainer("tar", "-cf", "receipts.tar")),
  "a directory of one-receipt files": () => compareWithLines(directory),
  "receipts as strings in batches of log events": () => {
    const batches = Array.from({ length: RECEIPT_COUNT / EVENTS_PER_BATCH }, (_, index) => {
      const batch = receipts.slice(index * EVENTS_PER_BATCH, (index + 1) * EVENTS_PER_BATCH);
      return JSON.stringify({ events: batch.map(({ text }) => ({ timestamp: index, message: text })) });
    });
    return compareWithLines(writeLines("batches.jsonl", batches));
  },
});
