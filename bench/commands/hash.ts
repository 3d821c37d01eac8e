// npm run bench:hash -- [--only PATTERN]
// Times the whole `hash` command and a peer on the same files, interleaved. It needs 1 GB of temporary space.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { stringify as formatCsv } from "csv-stringify/sync";
import { buildSync } from "esbuild";
import { hash, hashValue } from "receipt-hash";
import { computeMedian } from "../compare.ts";
import { generateDocuments } from "../documents.ts";
import { generateProse } from "../prose.ts";
import { Random } from "../random.ts";
import { generateRepeated, writeChunks } from "./files.ts";
import { CLI, formatRatio, measureTimeAndMemory, resolveBenchPath, runMeasurements } from "./processes.ts";

// With this set, Node spends 30 ms on certificates before it runs anything.
delete process.env.NODE_EXTRA_CA_CERTS;

const writeFile = (name: string, chunks: Iterable<string | Uint8Array>): string =>
  writeChunks(resolveBenchPath(name), chunks);
const createHashCommand = (...args: string[]): string[] => [process.execPath, CLI, "hash", ...args];

function runProgram([program, ...args]: string[]): Buffer {
  return execFileSync(program, args, { maxBuffer: 2 ** 28 });
}

function comparePrograms(peer: string[], ours: string[], roundCount: number): string {
  const measureMs = (command: string[]): number => {
    const start = performance.now();
    runProgram(command);
    return performance.now() - start;
  };
  const rounds = Array.from({ length: roundCount }, () => [measureMs(peer), measureMs(ours)]);
  const [peerMs, ourMs] = [0, 1].map((index) => computeMedian(rounds.map((round) => round[index])));
  return `${formatRatio(peerMs, ourMs)}; ${measureTimeAndMemory(ours.slice(1))}`;
}

/** Our digests must equal OpenSSL's if `files` are canonical already, and otherwise those of one thread. */
function compareWithOpenssl(files: string[], args: string[], isCanonical = true): string {
  const [peer, ours] = [["openssl", "dgst", "-sha256", ...files], createHashCommand(...args)];
  const getDigests = (command: string[]): string => String(String(runProgram(command)).match(/[\da-f]{64}/g));
  if (!args.includes("--check") && getDigests(ours) !== getDigests(isCanonical ? peer : [...ours, "--jobs", "1"]))
    throw new Error("The digests differ");
  return comparePrograms(peer, ours, 7);
}

const generateMixedProse = (): string =>
  (["Spanish", "Ukrainian", "Japanese", "Arabic", "Thai", "Hindi"] as const)
    .map((language) => generateProse(language, 200_000))
    .join("\n");

/** 10,000 distinct rows, repeated. Their content is 50 to 600 characters of prose, alone or in a chat message. */
function compareRows(fileName: string, preset: "text" | "json", rowCount: number): string {
  const [random, prose] = [new Random(), generateMixedProse()];
  const rows = Array.from({ length: 10_000 }, (_, index) => {
    // Half of the rows are in the Latin script.
    const start = random.nextInteger(0, index % 2 ? 199_000 : prose.length - 600);
    const text = prose.slice(start, start + random.nextInteger(50, 600));
    const message = { model: "m-1", temperature: random.nextFraction(), messages: [{ role: "user", content: text }] };
    const [content, digest] = preset === "text" ? [text, hash(text, "text")] : [message, hashValue(message)];
    return { id: `STR-${random.nextHex(12)}`, digest, content };
  });
  const isCsv = fileName.endsWith(".csv");
  const block = isCsv ? formatCsv(rows) : rows.map((row) => `${JSON.stringify(row)}\n`).join("");
  const file = writeFile(fileName, [isCsv ? "id,digest,content\n" : "", ...Array(rowCount / rows.length).fill(block)]);
  const script = resolveBenchPath("rows-script.cjs");
  buildSync({ entryPoints: ["bench/commands/rows-script.ts"], outfile: script, bundle: true, platform: "node" });
  const peer = [process.execPath, script, file, preset];
  return comparePrograms(peer, createHashCommand("--check-rows", file, "--profile", preset), 3);
}

await runMeasurements({
  "500 MB under text (target: 0.8×)": () => {
    const file = writeFile("large", generateRepeated("", generateMixedProse(), 5e8, ""));
    return compareWithOpenssl([file], [file, "--profile", "text"]);
  },
  "500 MB under json (target: 0.7×)": () => {
    const file = writeFile("large", generateRepeated("[", `${generateDocuments().receipts.slice(1, -1)},`, 5e8, "0]"));
    return compareWithOpenssl([file], [file, "--profile", "json"], false);
  },
  "500 MB under binary": () => {
    const file = writeFile("large", generateRepeated("", generateMixedProse(), 5e8, ""));
    return compareWithOpenssl([file], [file]);
  },
  "four files of 250 MB (target: 1.6×)": () => {
    const prose = generateMixedProse();
    const files = ["large", "b", "c", "d"].map((name) => writeFile(name, generateRepeated(name, prose, 2.5e8, "")));
    return `binary ${compareWithOpenssl(files, files)}\n  text ${compareWithOpenssl(files, [...files, "--profile", "text"])}`;
  },
  "20,000 files of 4 kB (target: 1×)": () => {
    const [random, directory] = [new Random(), resolveBenchPath("small")];
    mkdirSync(directory, { recursive: true });
    const files = Array.from({ length: 20_000 }, (_, index) =>
      writeFile(`small/${100_000 + index}`, [random.nextBytes(4000)]),
    );
    const list = writeFile("list", [runProgram(createHashCommand(directory))]);
    return Object.entries({ named: files, "as a directory": [directory], "--check": ["--check", list] })
      .map(([label, args]) => `${label} ${compareWithOpenssl(files, args)}`)
      .join("\n  ");
  },
  "1,000,000 rows of text, against a script (target: 4×)": () => compareRows("large", "text", 1e6),
  "1,000,000 rows of JSON values, against a script (target: 4×)": () => compareRows("large", "json", 1e6),
  "200,000 rows of CSV, against a script": () => compareRows("rows.csv", "text", 2e5),
});
