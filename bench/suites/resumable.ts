import { createSHA256 } from "hash-wasm";
import { createHasher, restoreHasher } from "receipt-hash";
import type { BenchmarkGroup, Comparison } from "../compare.ts";
import { computeHostDigest } from "../peers.ts";
import { generateProse } from "../prose.ts";
import { Random } from "../random.ts";

const PART_COUNT = 4;

/** An upload in parts. Before each part the hasher is restored, and after it the state is saved. */
async function createUploadComparisons(): Promise<Comparison[]> {
  const peer = await createSHA256();
  const random = new Random();
  const prose = generateProse("Spanish", 250_000);
  const uploads: [string, string | Uint8Array][] = [
    ["parts of 64 kB", random.nextBytes(64_000)],
    ["parts of 1 MB", random.nextBytes(1e6)],
    ["parts of 5 MB", random.nextBytes(5e6)],
    ["text in parts of 250 kB", prose],
  ];
  return uploads.map(([name, part]) => {
    const profile = typeof part === "string" ? "text" : "binary";
    const content = Buffer.concat(Array(PART_COUNT).fill(Buffer.from(part)));
    const hashWithOurs = (): string => {
      let state = createHasher(profile, { resumable: true }).saveState();
      for (let index = 0; index < PART_COUNT; index++) state = restoreHasher(state, profile).update(part).saveState();
      return restoreHasher(state, profile).digest();
    };
    const hashWithPeer = (): string => {
      let state = peer.init().save();
      for (let index = 0; index < PART_COUNT; index++)
        state = peer
          .load(state)
          .update(typeof part === "string" ? part.normalize("NFC") : part)
          .save();
      return `sha256:${peer.load(state).digest()}`;
    };
    const expected = computeHostDigest(content);
    return { name, bytes: content.length, expected, ours: hashWithOurs, peers: { "hash-wasm": hashWithPeer } };
  });
}

export function createResumableGroups(): BenchmarkGroup[] {
  return [{ title: "A resumable hasher", target: "1.5×", createComparisons: createUploadComparisons }];
}
