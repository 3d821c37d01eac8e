// What bench/runtimes.ts measures inside each runtime, with nothing but web standards.
import { createProfile, hash, hashStream } from "receipt-hash";
import { stringify } from "safe-stable-stringify";
import { type Comparison, type ComparisonResult, runComparison } from "./compare.ts";
import { generateDocuments } from "./documents.ts";
import { Random } from "./random.ts";
import { computeSubtleDigest, formatDigest } from "./subtle-digest.ts";
import { generateText, SCRIPTS } from "./texts.ts";

type Bytes = Uint8Array<ArrayBuffer>;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

async function* yieldOnce(bytes: Bytes): AsyncGenerator<Bytes> {
  yield bytes;
}

function createComparisons(inputs: [string, string][], profile: "text" | "json", isStream: boolean): Comparison[] {
  const transform = (text: string): string =>
    profile === "text" ? text.normalize("NFC") : (stringify(JSON.parse(text)) as string);
  return inputs.map(([name, text]) => {
    const bytes = encoder.encode(text);
    return {
      name,
      bytes: bytes.length,
      expected: hash(bytes, profile, { engine: "js" }),
      ours: isStream ? () => hashStream(yieldOnce(bytes), profile) : () => hash(bytes, profile),
      peers: { "the obvious pipeline": () => computeSubtleDigest(encoder.encode(transform(decoder.decode(bytes)))) },
    };
  });
}

/** Where a ratio passes 1, the host's hash has overtaken WebAssembly's. These set the thresholds in src/hash/engine/. */
function createThresholdComparisons(): Comparison[] {
  const profile = createProfile("binary");
  const nodeCrypto = globalThis.process?.getBuiltinModule?.("node:crypto");
  const DigestStream = Reflect.get(crypto, "DigestStream");
  const hashWithDigestStream = async (bytes: Bytes): Promise<string> => {
    const stream = new DigestStream("SHA-256");
    const writer = stream.getWriter();
    await Promise.all([writer.write(bytes.slice()), writer.close()]);
    return formatDigest(await stream.digest);
  };
  const [host, computeDigest] = nodeCrypto?.hash
    ? ["node:crypto", (bytes: Bytes): string => `sha256:${nodeCrypto.hash("sha256", bytes)}`]
    : DigestStream
      ? ["DigestStream", hashWithDigestStream]
      : ["subtle.digest", computeSubtleDigest];
  return [256, 1024, 2048, 4096, 8192, 16384, 65536].map((size) => {
    const bytes = new Random().nextBytes(size);
    const peers = { WebAssembly: () => hash(bytes, profile, { engine: "wasm" }) };
    return {
      name: `${host}, ${size} B`,
      bytes: size,
      expected: hash(bytes, profile, { engine: "js" }),
      ours: () => computeDigest(bytes),
      peers,
    };
  });
}

export async function measure(): Promise<Record<string, ComparisonResult[]>> {
  const texts = SCRIPTS.map((script): [string, string] => [script, generateText(script, 400_000)]);
  const documents = Object.entries(generateDocuments());
  const groups = {
    "NFC, hashStream": createComparisons(texts, "text", true),
    "NFC, hash": createComparisons(texts, "text", false),
    "JSON, hashStream": createComparisons(documents, "json", true),
    "JSON, hash": createComparisons(documents, "json", false),
    "the host's SHA-256": createThresholdComparisons(),
  };
  const results: Record<string, ComparisonResult[]> = {};
  for (const [title, group] of Object.entries(groups)) {
    results[title] = [];
    for (const comparison of group) results[title].push(await runComparison(comparison));
  }
  return results;
}
