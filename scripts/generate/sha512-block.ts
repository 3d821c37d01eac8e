// SHA-512's compression (FIPS 180-4, section 6.4.2), with eight rounds unrolled.
import { computeRootFractions, generateSha2Round, STATE_VARIABLES } from "./sha2.ts";

const ROUNDS = 80;

function emitRound(index: number): string {
  return generateSha2Round(
    index,
    `load<u64>(offset, SUMS + ${8 * index})`,
    (a) => `rotr(${a}, 28) ^ rotr(${a}, 34) ^ rotr(${a}, 39)`,
    (e) => `rotr(${e}, 14) ^ rotr(${e}, 18) ^ rotr(${e}, 41)`,
  );
}

function emitSigma(words: string, first: number, second: number, shift: number): string {
  const down = [first, second, shift].map((bits) => `i64x2.shr_u(${words}, ${bits})`);
  const up = [first, second].map((bits) => `i64x2.shl(${words}, ${64 - bits})`);
  return [...down, ...up].reduce((total, term) => `v128.xor(${total}, ${term})`);
}

/** The schedule's two words for sixteen rounds later, computed on the vector units in parallel with the rounds. */
function emitSchedulePair(index: number): string {
  const loadPair = (distance: number): string => `v128.load(offset, WORDS + ${8 * (index + distance)})`;
  const loadUnalignedPair = (distance: number): string =>
    `v128.shuffle<u64>(${loadPair(distance - 1)}, ${loadPair(distance + 1)}, 1, 2)`;
  return `early = ${loadUnalignedPair(1)};
    late = i64x2.add(i64x2.add(${loadPair(0)}, ${loadUnalignedPair(9)}), i64x2.add(${emitSigma("early", 1, 8, 7)}, ${emitSigma("late", 19, 61, 6)}));
    storeWords(offset + ${8 * (index + 16)}, late);`;
}

function emitRounds(from: number, to: number, schedules: boolean): string {
  const steps = STATE_VARIABLES.map(
    (_, index) => emitRound(index) + (schedules && index % 2 ? emitSchedulePair(index - 1) : ""),
  );
  return `for (let offset: usize = ${8 * from}; offset < ${8 * to}; offset += 64) {
    ${steps.join("\n    ")}
  }`;
}

export function generateSha512Block(): string {
  return `export const INITIAL_STATE = memory.data<u64>([${computeRootFractions(8, 2n, 64)}], 16);
const CONSTANTS = memory.data<u64>([${computeRootFractions(ROUNDS, 3n, 64)}], 16);
const WORDS = memory.data(${8 * ROUNDS}, 16);
const SUMS = memory.data(${8 * ROUNDS}, 16);

export function swapped(words: v128): v128 {
  return i8x16.shuffle(words, words, 7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8);
}

@inline function storeWords(offset: usize, words: v128): void {
  v128.store(offset, words, WORDS);
  v128.store(offset, i64x2.add(words, v128.load(offset, CONSTANTS)), SUMS);
}

export function compress(state: usize, block: usize): void {
  for (let offset: usize = 0; offset < 128; offset += 16) storeWords(offset, swapped(v128.load(block + offset)));
  let late = v128.load(WORDS, 112), early = late;
  ${STATE_VARIABLES.map((name, index) => `let ${name} = load<u64>(state, ${8 * index});`).join(" ")}
  ${emitRounds(0, ROUNDS - 16, true)}
  ${emitRounds(ROUNDS - 16, ROUNDS, false)}
  ${STATE_VARIABLES.map((name, index) => `store<u64>(state, load<u64>(state, ${8 * index}) + ${name}, ${8 * index});`).join(" ")}
}
`;
}
