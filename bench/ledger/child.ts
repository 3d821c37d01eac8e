// child.ts JOB DIRECTORY: runs one job in a process of its own, and prints its time and memory as JSON.
import { generateKeyPairSync, randomBytes, randomUUID } from "node:crypto";
import { join } from "node:path";
import { openLedger } from "receipt-hash";
import { createDirectoryBucket, folderStore } from "receipt-hash/node";

export interface ChildResult {
  milliseconds: number;
  /** The growth of the resident set. */
  addedBytes: number;
  peakMb: number;
}

const OUTPUT_BYTES = 2 ** 31;
const CHUNK_BYTES = 2 ** 20;

const [job, directory] = process.argv.slice(-2);
const signer = generateKeyPairSync("ed25519").privateKey;
const content = createDirectoryBucket(join(directory, "content"));
const draft = { id: randomUUID(), agent: { id: "agent-0" }, model: {}, decision: { type: "render" }, input: "prompt" };
const openWithContent = () => openLedger(folderStore(join(directory, "ledger")), { signer, content });

async function* generateOutput(): AsyncGenerator<Uint8Array> {
  const chunk = randomBytes(CHUNK_BYTES);
  for (let size = 0; size < OUTPUT_BYTES; size += CHUNK_BYTES) yield chunk;
}

const JOBS: Record<string, () => Promise<unknown>> = {
  open: async () => (await openLedger(folderStore(directory), { signer })).append({ ...draft, output: "answer" }),
  put: () => content.put("output", generateOutput(), { ifAbsent: true }),
  append: async () => (await openWithContent()).append({ ...draft, output: generateOutput() }),
  async sealStream() {
    const stream = (await openWithContent()).sealStream(draft);
    const reading = stream.readable.pipeTo(new WritableStream());
    const writer = stream.writable.getWriter();
    for await (const chunk of generateOutput()) await writer.write(chunk);
    await Promise.all([writer.close(), reading]);
  },
};

const [startTime, startRss] = [performance.now(), process.memoryUsage.rss()];
// Sampled, since `maxRSS` starts at the parent's.
let peakRss = startRss;
setInterval(() => {
  peakRss = Math.max(peakRss, process.memoryUsage.rss());
}, 10).unref();
await JOBS[job]();
const result: ChildResult = {
  milliseconds: performance.now() - startTime,
  addedBytes: process.memoryUsage.rss() - startRss,
  peakMb: Math.round(peakRss / 1e6),
};
console.log(JSON.stringify(result));
