import { createHash } from "node:crypto";
import { createSHA256 } from "hash-wasm";
import { createHasher, createProfile, HashingStream, hash, hashStream } from "receipt-hash";
import type { BenchmarkGroup, Comparison } from "../compare.ts";
import { computeHostDigest, decodeText } from "../peers.ts";
import { Random } from "../random.ts";
import { createHashComparison } from "./text.ts";

const random = new Random();
const generateSizedInputs = (...sizes: number[]): [string, Uint8Array][] =>
  sizes.map((size) => [`${size} B`, random.nextBytes(size)]);

async function createWasmComparisons(): Promise<Comparison[]> {
  const peer = await createSHA256();
  return generateSizedInputs(64, 1e4, 1e6, 16e6).map(([name, bytes]) => ({
    ...createHashComparison(name, bytes, "binary", {
      "hash-wasm": () => `sha256:${peer.init().update(bytes).digest()}`,
    }),
    ours: () => hash(bytes, "binary", { engine: "wasm" }),
  }));
}

function createBase64Comparisons(): Comparison[] {
  const profile = createProfile("binary", { encoding: "base64" });
  const text = Buffer.from(random.nextBytes(1e6)).toString("base64");
  const bytes = Buffer.from(text);
  const lines = decodeText(Buffer.from(text.replace(/.{76}/g, "$&\r\n")));
  const createPeers = (getText: () => string): Comparison["peers"] => ({
    "Buffer.from": () => computeHostDigest(Buffer.from(getText(), "base64")),
  });
  return [
    createHashComparison(
      "string",
      text,
      profile,
      createPeers(() => text),
    ),
    createHashComparison(
      "bytes",
      bytes,
      profile,
      createPeers(() => bytes.toString("latin1")),
    ),
    createHashComparison(
      "string in lines",
      lines,
      profile,
      createPeers(() => lines),
    ),
  ];
}

function generateChunks(size: number): { name: string; chunks: Uint8Array[]; bytes: number; expected: string } {
  const content = random.nextBytes(Math.min(4096 * size, 1 << 22));
  const chunks = Array.from({ length: content.length / size }, (_, index) =>
    content.subarray(index * size, (index + 1) * size),
  );
  return {
    name: `${size} B chunks`,
    chunks,
    bytes: content.length,
    expected: hash(content, "binary", { engine: "js" }),
  };
}

function createHasherComparison(size: number): Comparison {
  const { chunks, ...comparison } = generateChunks(size);
  return {
    ...comparison,
    ours: () => chunks.reduce((hasher, chunk) => hasher.update(chunk), createHasher("binary")).digest(),
    peers: {
      createHash: () =>
        `sha256:${chunks.reduce((state, chunk) => state.update(chunk), createHash("sha256")).digest("hex")}`,
    },
  };
}

function createStreamComparisons(size: number): Comparison[] {
  const { chunks, name, ...comparison } = generateChunks(size);
  const createStream = (): ReadableStream<Uint8Array> => {
    let chunkIndex = 0;
    return new ReadableStream({
      pull: (controller) =>
        chunkIndex < chunks.length ? controller.enqueue(chunks[chunkIndex++]) : controller.close(),
    });
  };
  const createPeers = (openStream: () => ReadableStream<Uint8Array>): Comparison["peers"] => ({
    "a loop over createHash": async () => {
      const state = createHash("sha256");
      for await (const chunk of openStream()) state.update(chunk);
      return `sha256:${state.digest("hex")}`;
    },
  });
  const hashPassThrough = async (): Promise<string> => {
    const hashing = new HashingStream("binary");
    for await (const _chunk of createStream().pipeThrough(hashing));
    return hashing.digest;
  };
  return [
    {
      ...comparison,
      name: `hashStream, ${name}`,
      ours: () => hashStream(createStream(), "binary"),
      peers: createPeers(createStream),
    },
    {
      ...comparison,
      name: `HashingStream, ${name}`,
      ours: hashPassThrough,
      peers: createPeers(() => createStream().pipeThrough(new TransformStream())),
    },
  ];
}

export function createByteGroups(): BenchmarkGroup[] {
  const createRawComparison = ([name, bytes]: [string, Uint8Array]): Comparison =>
    createHashComparison(name, bytes, "binary", { "node:crypto": () => computeHostDigest(bytes) });
  return [
    {
      title: "raw SHA-256, auto",
      target: "0.95×",
      createComparisons: () => generateSizedInputs(1e6, 16e6).map(createRawComparison),
    },
    {
      title: "raw SHA-256, auto, small",
      target: "none",
      createComparisons: () => generateSizedInputs(64, 1e4).map(createRawComparison),
    },
    { title: "raw SHA-256, wasm", target: "1.5×", createComparisons: createWasmComparisons },
    { title: "strict base64", target: "0.9×", createComparisons: createBase64Comparisons },
    {
      title: "hasher",
      target: "none",
      createComparisons: () => [16, 256, 4096, 65536, 1 << 20].map(createHasherComparison),
    },
    { title: "streams", target: "none", createComparisons: () => [256, 65536].flatMap(createStreamComparisons) },
  ];
}
