// The host hashes a short string faster than it can be copied into WebAssembly and processed there.
import { getLowOverheadNodeCrypto } from "./host.ts";
import { MARK_RANGES, NOT_NFC_RANGES } from "./js/unicode.generated.ts";

// In code units: the lengths at which the gain ends on Node 20. Scanning non-Latin text in JS costs more.
const MAX_LATIN_LENGTH = 4096;
const MAX_NON_LATIN_LENGTH = 128;

/** Nothing below the combining marks changes under NFC. */
const NON_LATIN = /[^\0-\u02ff]/;

// A score for each code unit. Text is in NFC if no two adjacent scores sum to UNSTABLE_SCORE, so a single mark passes.
const MARK_SCORE = 1;
const UNSTABLE_SCORE = 2;
let scoreTable: Uint8Array | undefined;

function createScoreTable(): Uint8Array {
  const table = new Uint8Array(0x10000).fill(UNSTABLE_SCORE, 0xd800, 0xe000);
  const fillRanges = (ranges: number[], score: number): void => {
    for (let index = 0; index < ranges.length; index += 2) table.fill(score, ranges[index], ranges[index + 1]);
  };
  fillRanges(MARK_RANGES, MARK_SCORE);
  fillRanges(NOT_NFC_RANGES, UNSTABLE_SCORE);
  return table;
}

/** True only for well-formed text in NFC. */
function passesNfcQuickCheck(text: string): boolean {
  if (!NON_LATIN.test(text)) return true;
  if (text.length > MAX_NON_LATIN_LENGTH) return false;
  scoreTable ??= createScoreTable();
  const table = scoreTable;
  for (let index = 0, previousScore = 0; index < text.length; index++) {
    const score = table[text.charCodeAt(index)];
    if (previousScore + score >= UNSTABLE_SCORE) return false;
    previousScore = score;
  }
  return true;
}

/** Returns the SHA-256 of a short string that is already in NFC, or undefined if this fast path does not apply. */
export function hashShortNfcString(text: string): string | undefined {
  const nodeCrypto = getLowOverheadNodeCrypto();
  if (!nodeCrypto || text.length > MAX_LATIN_LENGTH || !passesNfcQuickCheck(text)) return undefined;
  return nodeCrypto.hash("sha256", text);
}
