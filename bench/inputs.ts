import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { generateDocuments } from "./documents.ts";
import { generateText, SCRIPTS } from "./texts.ts";

/** By name. */
export interface BenchmarkInputs {
  texts: [string, Uint8Array][];
  documents: [string, Uint8Array][];
}

export function generateInputs(): BenchmarkInputs {
  return {
    texts: SCRIPTS.map((script) => [script, Buffer.from(generateText(script, 400_000))]),
    documents: Object.entries(generateDocuments()).map(([name, text]) => [name, Buffer.from(text)]),
  };
}

/** The .txt and .json files in a directory, at any depth. */
export function readInputs(directory: string): BenchmarkInputs {
  const files = readdirSync(directory, { recursive: true, encoding: "utf8" }).sort();
  const readFilesWithExtension = (extension: string): [string, Uint8Array][] =>
    files
      .filter((file) => file.endsWith(extension))
      .map((file) => [basename(file), readFileSync(join(directory, file))]);
  const inputs = { texts: readFilesWithExtension(".txt"), documents: readFilesWithExtension(".json") };
  if (!inputs.texts.length && !inputs.documents.length) throw new Error(`${directory} has no .txt or .json file`);
  return inputs;
}
