// Writes the large inputs of the command benchmarks.
import { closeSync, openSync, writeFileSync } from "node:fs";
import { generateText, SCRIPTS } from "../texts.ts";

export function writeChunks(path: string, chunks: Iterable<string | Uint8Array>): string {
  const descriptor = openSync(path, "w");
  for (const chunk of chunks) writeFileSync(descriptor, chunk);
  closeSync(descriptor);
  return path;
}

export function* generateRepeated(
  head: string,
  middle: string,
  bytes: number,
  tail: string,
): Generator<string | Uint8Array> {
  const chunk = Buffer.from(middle);
  yield head;
  for (let written = 0; written < bytes; written += chunk.length) yield chunk;
  yield tail;
}

export const generateMultilingualText = (): string => SCRIPTS.map((script) => generateText(script, 100_000)).join("");
