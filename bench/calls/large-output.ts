// Streams 2 GB into a directory bucket, sealed or unhashed, and prints its speed and peak memory.
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { openLedger } from "receipt-hash";
import { createDirectoryBucket, folderStore } from "receipt-hash/node";

const OUTPUT_BYTES = 2e9;
const [mode, directory] = process.argv.slice(2);
const chunk = randomBytes(64 * 1024);
let byteCount = 0;
const output = new ReadableStream<Uint8Array>({
  pull(controller) {
    if (byteCount >= OUTPUT_BYTES) return controller.close();
    byteCount += chunk.length;
    controller.enqueue(chunk);
  },
});

const content = createDirectoryBucket(`${directory}/content`);
const signer = generateKeyPairSync("ed25519").privateKey;
const ledger = await openLedger(folderStore(`${directory}/ledger`), { signer, content });
const draft = { agent: { id: "bench" }, model: {}, decision: { type: "chat" }, input: "prompt" };
const start = performance.now();
if (mode === "unhashed") await content.put("output", output);
else await output.pipeThrough(ledger.sealStream(draft)).pipeTo(new WritableStream());
const megabytesPerSecond = byteCount / 1000 / (performance.now() - start);
await ledger.close();
console.log(JSON.stringify({ megabytesPerSecond, residentMegabytes: (process.resourceUsage().maxRSS * 1024) / 1e6 }));
