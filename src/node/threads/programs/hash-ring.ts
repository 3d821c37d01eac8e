// Hashes what another thread writes to a ring buffer. Its first message signals readiness, and its second is the digest.
import { createHash } from "node:crypto";
import { parentPort, workerData } from "node:worker_threads";
import { RingBuffer } from "../../hash/ring-buffer.ts";

const sha256 = createHash("sha256");
parentPort?.postMessage("ready");
for (const bytes of new RingBuffer(workerData).read()) sha256.update(bytes);
parentPort?.postMessage(sha256.digest("hex"));
