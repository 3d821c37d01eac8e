// Copies a JS value as plain JSON data.
import { DIALECT_STEPS } from "./dialects.ts";
import { stringifyInJs } from "./writer.ts";

/** Deeper values are left to the writer, which finds cycles. */
const MAX_FAST_PATH_DEPTH = 8;

/** Returns undefined for any value that the writer would convert or reject. It takes a tenth off sealing a receipt. */
function copyPlainValue(value: unknown, depth: number): unknown {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
  // Adding zero turns -0 into 0, as writing it would.
  if (typeof value === "number") return Number.isFinite(value) ? value + 0 : undefined;
  if (typeof value !== "object" || depth === MAX_FAST_PATH_DEPTH || "toJSON" in value) return undefined;
  if (Array.isArray(value)) {
    const copy = [];
    for (const element of value)
      if (copy[copy.push(copyPlainValue(element, depth + 1)) - 1] === undefined) return undefined;
    return copy;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return undefined;
  const copy: Record<string, unknown> = {};
  for (const key of Object.keys(value)) {
    const member = (value as Record<string, unknown>)[key];
    if (member === undefined) continue;
    const copied = copyPlainValue(member, depth + 1);
    if (copied === undefined || key === "__proto__") return undefined;
    copy[key] = copied;
  }
  return copy;
}

/** Returns the result of parsing the value's JSON text. Throws if JSON would lose data. Keeps lone surrogates. */
export function copyJson(value: unknown): unknown {
  const plain = copyPlainValue(value, 0);
  if (plain !== undefined) return plain;
  return JSON.parse(stringifyInJs(value, DIALECT_STEPS["signatrust-deterministic-json-v1"]));
}
