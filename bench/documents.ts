// Generated JSON documents, of kinds that stress different parts of a canonicaliser.
import { Random } from "./random.ts";
import { generateText, SCRIPTS } from "./texts.ts";

export const generateArray = <Item>(count: number, createItem: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => createItem(index));

/** A receipt without its hash and signature. */
export function generateReceiptBody(random: Random, sequence = 1) {
  return {
    version: "1.0",
    id: `STR-${random.nextHex(10).toUpperCase()}`,
    type: "decision_receipt",
    sequence,
    agent: { id: "agent-7", name: "Claims triage" },
    model: { provider: "example", name: "triage-large", version: "2026-09" },
    decision: {
      type: "claim_review",
      input_hash: `sha256:${random.nextHex(64)}`,
      output_hash: `sha256:${random.nextHex(64)}`,
      risk_level: random.pick(["low", "medium", "high"]),
      human_review: random.nextBoolean(0.2),
    },
    metadata: {
      region: "eu-west",
      latency_ms: random.nextInteger(40, 4000),
      confidence: random.nextInteger(1, 999) / 1000,
    },
    timestamp: new Date(1.7e12 + sequence * 60_000).toISOString(),
    previous_hash: `sha256:${random.nextHex(64)}`,
  };
}

function generateLogEvent(random: Random): object {
  const fields = ["user", "trace_id", "span", "status", "path", "retry", "host", "level", "queue", "bytes"];
  const present = fields.filter(() => random.nextBoolean(0.7));
  return {
    time: 1.7e12 + random.nextInteger(0, 1e9),
    ...Object.fromEntries(
      present.map((field) => [
        field,
        random.nextBoolean(0.5) ? random.nextHex(random.nextInteger(4, 24)) : random.nextInteger(0, 999),
      ]),
    ),
  };
}

function generateMessage(random: Random): object {
  const content = generateText(
    random.nextBoolean(0.7) ? "english" : random.pick(SCRIPTS),
    random.nextInteger(100, 3000),
    random,
  );
  return {
    role: random.pick(["user", "assistant"]),
    content: content.replaceAll(" q", ' "'),
    tokens: random.nextInteger(20, 900),
  };
}

export function generateDocuments(): Record<string, string> {
  const random = new Random(2);
  const receipts = generateArray(2000, (index) => generateReceiptBody(random, index));
  return {
    receipts: JSON.stringify(receipts),
    "receipts, indented": JSON.stringify(receipts, null, 2),
    "log events": JSON.stringify(generateArray(6000, () => generateLogEvent(random))),
    "chat messages": JSON.stringify({ model: "example", messages: generateArray(600, () => generateMessage(random)) }),
    "17-digit floats": JSON.stringify(
      generateArray(60, (index) => ({ index, embedding: generateArray(768, () => random.nextFraction() - 0.5) })),
    ),
    "short decimals": JSON.stringify(
      generateArray(30000, () => [random.nextInteger(-18e6, 18e6) / 1e5, random.nextInteger(-9e6, 9e6) / 1e5]),
    ),
  };
}

export function generateNestedDocument(levels: number, length: number): string {
  return `${'{"z":1,"b":'.repeat(levels)}"${"x".repeat(length)}"${',"a":2}'.repeat(levels)}`;
}

export function generateWideObject(count: number): string {
  const random = new Random(3);
  return `{${generateArray(count, (index) => `"https://example.org/artifacts/build/${random.nextHex(6)}-${index}":${index}`)}}`;
}
