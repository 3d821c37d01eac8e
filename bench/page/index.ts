// npm run bench:page -- [--receipts N] [--rounds N] [--only PATTERN]
// Times the offline page in Chromium against the command, in turns. Each writes its report. The page's time runs from
// being given the archive to showing the verdict, and the command's is that of its whole process.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { hash } from "receipt-hash";
import { pack } from "tar-stream";
import { launchChromium } from "../../test/runtimes/harness.ts";
import { writeChunks } from "../commands/files.ts";
import { computeMedian } from "../compare.ts";
import { exportPem, generateReceiptChain, KEYS } from "../verify/archives.ts";

const { values } = parseArgs({
  options: {
    receipts: { type: "string", default: "100000" },
    rounds: { type: "string", default: "3" },
    only: { type: "string", default: "" },
  },
});
const [receiptCount, roundCount] = [Number(values.receipts), Number(values.rounds)];
const directory = mkdtempSync(join(tmpdir(), "receipt-hash-bench-"));
const resolvePath = (name: string): string => join(directory, name);
const publicKeyPath = writeChunks(resolvePath("issuer.pub"), [exportPem(KEYS.ed25519.publicKey)]);
const toJsonLines = (records: Iterable<object>): string[] =>
  Array.from(records, (record) => `${JSON.stringify(record)}\n`);

async function writeTarWithContent(): Promise<string> {
  const archive = pack();
  const createDecision = (id: string): object => {
    const [input, output] = [`The question of ${id}.\n`.repeat(8), JSON.stringify({ id, approved: true })];
    archive.entry({ name: `content/${id}.input.txt` }, input);
    archive.entry({ name: `content/${id}.output.json` }, output);
    return { input_hash: hash(input, "text"), output_hash: hash(output, "json") };
  };
  archive.entry({ name: "receipts.jsonl" }, toJsonLines(generateReceiptChain(receiptCount, createDecision)).join(""));
  archive.finalize();
  const chunks: Uint8Array[] = [];
  for await (const chunk of archive) chunks.push(chunk as Uint8Array);
  return writeChunks(resolvePath("sent.tar"), [Buffer.concat(chunks)]);
}

const writeJsonLines = (): string =>
  writeChunks(resolvePath("receipts.jsonl"), toJsonLines(generateReceiptChain(receiptCount)));
const ARCHIVE_WRITERS: Record<string, () => string | Promise<string>> = {
  "JSON Lines": writeJsonLines,
  gzip: () => writeChunks(resolvePath("receipts.jsonl.gz"), [gzipSync(readFileSync(writeJsonLines()), { level: 3 })]),
  "tar with content": writeTarWithContent,
};

function timeCommand(archive: string): number {
  const content = archive.endsWith(".tar") ? ["--content", archive] : [];
  const start = performance.now();
  execFileSync(process.execPath, [
    "dist/cli.cjs",
    "verify",
    archive,
    ...content,
    "--public-key",
    publicKeyPath,
    "--report",
    resolvePath("report.html"),
  ]);
  return performance.now() - start;
}

const browser = await launchChromium();

async function timePage(archive: string): Promise<number> {
  const page = await browser.newPage();
  await page.goto(pathToFileURL(resolve("dist/verify.html")).href);
  await page.setInputFiles("#files", publicKeyPath);
  await page.getByLabel("I trust this key").check();
  await page.waitForSelector("#result[aria-busy=false]");
  const start = performance.now();
  await page.setInputFiles("#files", archive);
  const verdict = await page.evaluate(`new Promise((resolve) => {
    const report = document.querySelector("#report");
    const look = () => report.firstChild && resolve(report.querySelector(".headline").dataset.verdict);
    new MutationObserver(look).observe(report, { childList: true });
    look();
  })`);
  const elapsedMs = performance.now() - start;
  if (verdict !== "verified") throw new Error(`the page says: ${await page.innerText("#report .headline")}`);
  await page.close();
  return elapsedMs;
}

try {
  for (const [name, writeArchive] of Object.entries(ARCHIVE_WRITERS)) {
    if (!new RegExp(values.only, "i").test(name)) continue;
    const archive = await writeArchive();
    const times: number[][] = [];
    for (let round = 0; round < roundCount; round++) times.push([await timePage(archive), timeCommand(archive)]);
    const [page, command] = [0, 1].map((column) => computeMedian(times.map((round) => round[column])));
    const figures = `${page.toFixed(0)} ms / ${command.toFixed(0)} ms`;
    console.log(`${receiptCount} receipts, ${name}: ${(page / command).toFixed(2)}× (${figures}; target: at most 2×)`);
  }
} finally {
  await browser.close();
  rmSync(directory, { recursive: true });
}
