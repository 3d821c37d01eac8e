// npm run bench:commands -- [--only PATTERN]
// Times start-up, and reads the peak memory of hashing large files. It needs about 1 GB of temporary space.

import { computeMedian } from "../compare.ts";
import { generateDocuments } from "../documents.ts";
import { generateMultilingualText, generateRepeated, writeChunks } from "./files.ts";
import {
  CLI,
  formatRatio,
  measureTimeAndMemory,
  resolveBenchPath,
  runCommand,
  runMeasurements,
  timeInterleaved,
} from "./processes.ts";

const writeJsonFile = (head: string, tail: string): string =>
  writeChunks(
    resolveBenchPath("large"),
    generateRepeated(head, `${generateDocuments().receipts.slice(1, -1)},`, 5e8, tail),
  );

await runMeasurements({
  "start-up, against node -e 0 (target: at most 1.5×)": () => {
    const small = writeChunks(resolveBenchPath("small"), ['{"b":1,"a":"é"}']);
    const profiles = ["binary", "text", "json"];
    const [bare, ...times] = timeInterleaved(
      41,
      ["-e", "0"],
      ...profiles.map((profile) => [CLI, "hash", small, "--profile", profile]),
    );
    return times.map((ms, index) => `${profiles[index]} ${formatRatio(ms, bare)}`).join(", ");
  },
  "import and first digest (target: 10 ms)": () =>
    [
      ["é", "text"],
      ["{}", "json"],
      ["e\u0301", "text"],
    ]
      .map((args) => {
        const timed = `const start = performance.now(); (await import(${JSON.stringify(import.meta.resolve("receipt-hash"))})).hash(...${JSON.stringify(args)});`;
        const script = writeChunks(resolveBenchPath("first.mjs"), [
          `${timed} const ms = performance.now() - start; console.log(ms);`,
        ]);
        return `${JSON.stringify(args)} ${computeMedian(Array.from({ length: 21 }, () => Number(runCommand([script]).output))).toFixed(1)} ms`;
      })
      .join(", "),
  "hash of 1 GB of multilingual text (target: 128 MiB)": () =>
    measureTimeAndMemory([
      CLI,
      "hash",
      writeChunks(resolveBenchPath("large"), generateRepeated("", generateMultilingualText(), 1e9, "")),
      "--profile",
      "text",
    ]),
  "hash of a 500 MB array (target: 128 MiB)": () =>
    measureTimeAndMemory([CLI, "hash", writeJsonFile("[", "0]"), "--profile", "json"]),
  "hash of the same inside an object (target: 190 MiB)": () =>
    measureTimeAndMemory([CLI, "hash", writeJsonFile('{"z":[', '0],"a":1}'), "--profile", "json"]),
});
