import { hash, hashValue } from "receipt-hash";
import type { BenchmarkGroup, Comparison } from "../compare.ts";
import { generateNestedDocument, generateReceiptBody, generateWideObject } from "../documents.ts";
import type { BenchmarkInputs } from "../inputs.ts";
import { generatePayloads } from "../payloads.ts";
import { createJsonPeers, decodeText } from "../peers.ts";
import { Random } from "../random.ts";

/** The peers round large integers silently, so ours needs `roundIntegers`. */
const ROUNDING = { roundIntegers: true };

function createTextComparison(name: string, content: string | Uint8Array): Comparison {
  return {
    name,
    bytes: Buffer.byteLength(content),
    expected: hash(content, "json", { ...ROUNDING, engine: "js" }),
    ours: () => hash(content, "json", ROUNDING),
    peers: createJsonPeers(() => JSON.parse(typeof content === "string" ? content : decodeText(content))),
  };
}

function createValueComparison(name: string, bytes: Uint8Array): Comparison {
  const value: unknown = JSON.parse(decodeText(bytes));
  return { ...createTextComparison(name, bytes), ours: () => hashValue(value), peers: createJsonPeers(() => value) };
}

/** Serialised and decoded, so that strings are flat, as they are when they come from the network. */
function serializePayloads(): [string, Uint8Array][] {
  return Object.entries(generatePayloads()).map(([name, value]) => [name, Buffer.from(JSON.stringify(value))]);
}

export function createJsonGroups({ documents }: BenchmarkInputs): BenchmarkGroup[] {
  const receipt = Buffer.from(JSON.stringify(generateReceiptBody(new Random())));
  return [
    {
      title: "JSON bytes to digest",
      target: "10× mean, none under 5×",
      createComparisons: () => documents.map(([name, bytes]) => createTextComparison(name, bytes)),
    },
    {
      title: "JS value to digest",
      target: "3× mean, none under 1.5×",
      createComparisons: () => documents.map(([name, bytes]) => createValueComparison(name, bytes)),
    },
    {
      title: "model payloads as values",
      target: "5× mean, none under 3×",
      createComparisons: () => serializePayloads().map(([name, bytes]) => createValueComparison(name, bytes)),
    },
    {
      title: "model payloads as JSON in a string",
      target: "none under 3.5×",
      createComparisons: () =>
        serializePayloads().map(([name, bytes]) => createTextComparison(name, decodeText(bytes))),
    },
    {
      title: "one receipt as JSON text",
      target: "3×",
      createComparisons: () => [
        createTextComparison("bytes", receipt),
        createTextComparison("string", decodeText(receipt)),
      ],
    },
    {
      title: "one receipt as a value",
      target: "1.5×",
      createComparisons: () => [createValueComparison("value", receipt)],
    },
    {
      title: "900 levels around a 2 MB string",
      target: "2×",
      createComparisons: () => [createTextComparison("bytes", Buffer.from(generateNestedDocument(900, 2e6)))],
    },
    {
      title: "100,000 keys with a shared prefix",
      target: "4×",
      createComparisons: () => [createTextComparison("bytes", Buffer.from(generateWideObject(1e5)))],
    },
  ];
}
