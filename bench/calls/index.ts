// npm run bench:calls -- [--only PATTERN]
// Streamed model calls, against the same work by hand. Files go under TMPDIR, which must be on a real disk.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { buildSync } from "esbuild";
import { type Ledger, openLedger } from "receipt-hash";
import { createDirectoryBucket, folderStore } from "receipt-hash/node";
import { computeMedian } from "../compare.ts";
import { privateKey } from "../ledger/by-hand.ts";

type Contender = () => Promise<number>;

const TOKEN_COUNT = 20_000;
const DRAFT = { agent: { id: "bench" }, model: { name: "large" }, decision: { type: "chat" }, input: "prompt" };
const POST = { method: "POST", body: '{"model":"large","stream":true}' };
const MODEL_URL = "http://127.0.0.1/v1/chat/completions";
const scratchDirectory = mkdtempSync(join(tmpdir(), "receipt-hash-bench-"));
const createDirectory = (): string => mkdtempSync(join(scratchDirectory, "run-"));

const TOKENS = Array.from({ length: 100 }, (_, index) =>
  Buffer.from(`data: ${JSON.stringify({ id: "chatcmpl-1", choices: [{ delta: { content: `word${index}` } }] })}\n\n`),
);

function createTokenStream(count: number): ReadableStream<Uint8Array> {
  let index = 0;
  return new ReadableStream({
    pull: (controller) => (index < count ? controller.enqueue(TOKENS[index++ % TOKENS.length]) : controller.close()),
  });
}

function createHandWrittenTransform(): TransformStream<Uint8Array, Uint8Array> {
  const hash = createHash("sha256");
  return new TransformStream({
    transform(chunk, controller) {
      hash.update(chunk);
      controller.enqueue(chunk);
    },
    flush: () => void hash.digest(),
  });
}

function openBenchLedger(hasContent: boolean): Promise<Ledger> {
  const content = hasContent ? createDirectoryBucket(createDirectory()) : undefined;
  return openLedger(folderStore(createDirectory()), { signer: privateKey, content });
}

/** The model responds at once, so none of the ledger's work overlaps with waiting for it. */
async function fetchTokens(ledger: Ledger, count: number): Promise<ReadableStream<Uint8Array>> {
  const fetch = ledger.createFetch({ agent: DRAFT.agent, fetch: async () => new Response(createTokenStream(count)) });
  return (await fetch(MODEL_URL, POST)).body as ReadableStream<Uint8Array>;
}

/** In milliseconds: the time to the first chunk, and from there to the last. */
async function timeStream(openStream: () => Promise<ReadableStream> | ReadableStream): Promise<[number, number]> {
  const start = performance.now();
  const reader = (await openStream()).getReader();
  await reader.read();
  const firstChunkTime = performance.now();
  for (let count = 1; count < TOKEN_COUNT && !(await reader.read()).done; ) count++;
  const lastChunkTime = performance.now();
  await reader.read();
  return [firstChunkTime - start, lastChunkTime - firstChunkTime];
}

/** The medians of interleaved rounds. The first round only warms up. */
async function measureMedians(roundCount: number, contenders: Contender[]): Promise<number[]> {
  const samples = contenders.map((): number[] => []);
  for (let round = 0; round <= roundCount; round++)
    for (const [index, contender] of contenders.entries()) samples[index].push(await contender());
  return samples.map((values) => computeMedian(values.slice(1)));
}

async function measureTokenCost(hasContent: boolean): Promise<string> {
  const ledger = await openBenchLedger(hasContent);
  const openers = [
    () => createTokenStream(TOKEN_COUNT).pipeThrough(createHandWrittenTransform()),
    () => createTokenStream(TOKEN_COUNT).pipeThrough(ledger.sealStream(DRAFT)),
    () => fetchTokens(ledger, TOKEN_COUNT),
  ];
  const contenders = openers.map((open) => async () => (1000 * (await timeStream(open))[1]) / TOKEN_COUNT);
  const [peer, ...ours] = await measureMedians(11, contenders);
  const [sealStream, createFetch] = ours.map((cost) => `${cost.toFixed(2)} µs (${(peer / cost).toFixed(2)}×)`);
  return `sealStream ${sealStream}, createFetch ${createFetch}, by hand ${peer.toFixed(2)} µs (target: 1×)`;
}

async function measureFirstTokenDelay(hasContent: boolean): Promise<string> {
  const ledger = await openBenchLedger(hasContent);
  const openers = [false, true].map(
    (startReceipt) => () => createTokenStream(1).pipeThrough(ledger.sealStream(DRAFT, { startReceipt })),
  );
  const [without, withStart] = await measureMedians(
    101,
    openers.map((open) => async () => (await timeStream(open))[0]),
  );
  return `${withStart.toFixed(2)} ms with a start receipt, ${without.toFixed(2)} ms without`;
}

/** Each run is a new process, for its peak memory. */
async function measureLargeOutput(): Promise<string> {
  const [program] = buildSync({
    entryPoints: ["bench/calls/large-output.ts"],
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    write: false,
  }).outputFiles;
  let peakMegabytes = 0;
  const createContender = (mode: string) => async (): Promise<number> => {
    const directory = createDirectory();
    const output = execFileSync(process.execPath, ["--input-type=module", "-", mode, directory], {
      input: program.text,
    });
    rmSync(directory, { recursive: true });
    const { megabytesPerSecond, residentMegabytes } = JSON.parse(String(output));
    if (mode !== "unhashed") peakMegabytes = Math.max(peakMegabytes, residentMegabytes);
    return megabytesPerSecond;
  };
  const [peer, ours] = await measureMedians(3, ["unhashed", "sealed"].map(createContender));
  const speeds = `${ours.toFixed(0)} against ${peer.toFixed(0)} MB/s`;
  return `${(ours / peer).toFixed(2)}× (target: 0.8×), ${speeds}, in ${peakMegabytes.toFixed(0)} MB (target: 150)`;
}

const ROWS: Record<string, () => Promise<string>> = {
  "a token": () => measureTokenCost(false),
  "a token, with content": () => measureTokenCost(true),
  "first token": () => measureFirstTokenDelay(false),
  "first token, with content": () => measureFirstTokenDelay(true),
  "a 2 GB output": measureLargeOutput,
};

const { values } = parseArgs({ options: { only: { type: "string", default: "" } } });
try {
  for (const [name, measure] of Object.entries(ROWS))
    if (new RegExp(values.only, "i").test(name)) console.log(`${name.padEnd(28)}${await measure()}`);
} finally {
  rmSync(scratchDirectory, { recursive: true });
}
