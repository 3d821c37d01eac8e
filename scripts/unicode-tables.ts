// Writes both engines' normalisation data from the Unicode Character Database:
//
//     npm run generate:unicode -- DIRECTORY
//
// DIRECTORY holds UnicodeData.txt and DerivedNormalizationProps.txt of Unicode 17.0.0.
//
// Each code point that normalisation can affect has a record. Adjacent records are often equal, so the data is two lists of
// integers. RUNS describes the records, several at a time:
//
//     count, then for each record: distance from the previous record, combining class, flags, mapping length
//
// PARTS holds their mappings, which are the UCD's one-step decompositions. Each part is stored as its distance from the
// part at the same index of the previous mapping, which makes the list compressible. The flags are those of
// src/core/abi.ts.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { COMBINES_BACKWARD, NFC, NFD, NFKC, NFKD, PRIMARY_COMPOSITE } from "../src/core/abi.ts";
import { DIGIT_BITS, ZERO_DIGIT } from "../src/hash/engine/js/packed-numbers.ts";

interface CharacterRecord {
  combiningClass: number;
  flags: number;
  mapping: number[];
}

const UNSTABLE_IN = { NFC, NFD, NFKC, NFKD };

const ucdDirectory = process.argv[2];
if (!ucdDirectory) throw new Error("Name the directory that holds the UCD files");
const derived = readFileSync(join(ucdDirectory, "DerivedNormalizationProps.txt"), "utf8");
if (!derived.includes("DerivedNormalizationProps-17.0.0")) throw new Error("Profiles are defined on Unicode 17.0.0");

const characters = new Map<number, CharacterRecord>();
const parseHex = (text: string): number => Number.parseInt(text, 16);
const isHangulSyllable = (codePoint: number): boolean => codePoint >= 0xac00 && codePoint <= 0xd7a3;

function getCharacterRecord(codePoint: number): CharacterRecord {
  const record = characters.get(codePoint) ?? { combiningClass: 0, flags: 0, mapping: [] };
  characters.set(codePoint, record);
  return record;
}

for (const line of readFileSync(join(ucdDirectory, "UnicodeData.txt"), "utf8").trim().split("\n")) {
  const [code, , , combiningClass, , decomposition] = line.split(";");
  if (combiningClass === "0" && !decomposition) continue;
  const entry = getCharacterRecord(parseHex(code));
  entry.combiningClass = Number(combiningClass);
  entry.mapping = decomposition
    .replace(/<\w+> /, "")
    .split(" ")
    .filter(Boolean)
    .map(parseHex);
  if (entry.mapping.length === 2 && !decomposition.startsWith("<")) entry.flags |= PRIMARY_COMPOSITE;
}

for (const [, first, last, property, value] of derived.matchAll(/^(\w+)(?:\.\.(\w+))?\s*; (\w+)(?:; (\w))?/gm)) {
  for (let codePoint = parseHex(first); codePoint <= parseHex(last ?? first); codePoint++) {
    if (isHangulSyllable(codePoint)) continue; // The engines compute these.
    if (property === "Full_Composition_Exclusion") getCharacterRecord(codePoint).flags &= ~PRIMARY_COMPOSITE;
    if (!property.endsWith("_QC")) continue;
    const form = property.slice(0, -"_QC".length) as keyof typeof UNSTABLE_IN;
    getCharacterRecord(codePoint).flags |= UNSTABLE_IN[form] | (value === "M" ? COMBINES_BACKWARD : 0);
  }
}

const encodeZigzag = (value: number): number => (value << 1) ^ (value >> 31);
const runs: { count: number; record: number[] }[] = [];
const parts: number[] = [];
const previousParts: number[] = [];
let previousCodePoint = 0;
for (const [codePoint, { combiningClass, flags, mapping }] of [...characters].sort(([a], [b]) => a - b)) {
  const record = [codePoint - previousCodePoint, combiningClass, flags, mapping.length];
  const run = runs.at(-1);
  if (run && isDeepStrictEqual(run.record, record)) run.count++;
  else runs.push({ count: 1, record });
  mapping.forEach((part, partIndex) => {
    parts.push(encodeZigzag(part - (previousParts[partIndex] ?? 0)));
    previousParts[partIndex] = part;
  });
  previousCodePoint = codePoint;
}

/** The start and end of each run of code units that pass a test. */
function findCodeUnitRanges(predicate: (character: CharacterRecord) => unknown): number[] {
  const isMatch = (codeUnit: number): boolean =>
    codeUnit <= 0xffff && characters.has(codeUnit) && Boolean(predicate(getCharacterRecord(codeUnit)));
  return Array.from({ length: 0x10001 }, (_, codeUnit) => codeUnit).filter(
    (codeUnit) => isMatch(codeUnit) !== isMatch(codeUnit - 1),
  );
}

/** The lowest digit comes first. Each but the last has the next higher bit set. */
function encodeVarint(value: number, bits: number): number[] {
  const base = 1 << bits;
  return value < base ? [value] : [base + (value % base), ...encodeVarint(value >> bits, bits)];
}

function formatAsString(numbers: number[]): string {
  const digits = numbers.flatMap((value) => encodeVarint(value, DIGIT_BITS));
  return JSON.stringify(digits.map((digit) => String.fromCharCode(ZERO_DIGIT + digit)).join(""));
}

const formatAsLeb128 = (numbers: number[]): string =>
  `memory.data<u8>([${numbers.flatMap((value) => encodeVarint(value, 7))}])`;

const runNumbers = runs.flatMap(({ count, record }) => [count, ...record]);
const header = `// Generated by scripts/unicode-tables.ts, which describes the format. Do not edit.
// Derived from the Unicode Character Database 17.0.0, © Unicode, Inc., under the Unicode License v3.
`;
writeFileSync(
  "src/hash/engine/js/unicode.generated.ts",
  `${header}export const RUNS: string = ${formatAsString(runNumbers)};
export const PARTS: string = ${formatAsString(parts)};
// The start and end of each run of code units that are marks, and of those that fail NFC's quick check.
export const MARK_RANGES: number[] = [${findCodeUnitRanges(({ combiningClass }) => combiningClass)}];
export const NOT_NFC_RANGES: number[] = [${findCodeUnitRanges(({ flags }) => flags & NFC)}];
`,
);
writeFileSync(
  "assembly/unicode/records.generated.ts",
  `${header}export const RUN_COUNT = ${runs.length};
export const RUNS: usize = ${formatAsLeb128(runNumbers)};
export const PARTS: usize = ${formatAsLeb128(parts)};
`,
);
