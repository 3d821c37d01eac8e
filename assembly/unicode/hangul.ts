// Hangul syllables compose and decompose by arithmetic (the Unicode Standard, section 3.12).
import { encodeThreeBytes } from "../utf8";

export const SYLLABLE_BASE: u32 = 0xac00;
export const SYLLABLE_COUNT: u32 = 11172;
export const LEADING_BASE: u32 = 0x1100;
export const VOWEL_BASE: u32 = 0x1161;
export const TRAILING_BASE: u32 = 0x11a7;
export const VOWEL_COUNT: u32 = 21;
export const TRAILING_COUNT: u32 = 28;
const LEADING_COUNT: u32 = 19;

export function isSyllable(codePoint: u32): bool {
  return codePoint - SYLLABLE_BASE < SYLLABLE_COUNT;
}

export function isJamo(codePoint: u32): bool {
  return codePoint >> 8 === 0x11;
}

// A leading jamo is E1 84 80 and up, and a vowel is E1 85 A1 and up. These are for the two as a little-endian word.
const PAIR_PREFIXES: u64 = 0x85e1_00_84e1;
const PAIR_PREFIX_MASK: u64 = 0xffff_00_ffff;
// The trailing jamo, as big-endian numbers.
const FIRST_TRAILING: u32 = 0xe186a8;
const LAST_TRAILING: u32 = 0xe18782;

function readLeadingIndex(address: usize): u32 {
  return <u32>load<u8>(address, 2) - 0x80;
}

function readVowelIndex(address: usize): u32 {
  return <u32>load<u8>(address, 5) - 0xa1;
}

/** Whether a leading jamo and a vowel start at `address`. */
export function startsSyllable(address: usize): bool {
  return (
    (load<u64>(address) & PAIR_PREFIX_MASK) === PAIR_PREFIXES &&
    readLeadingIndex(address) < LEADING_COUNT &&
    readVowelIndex(address) < VOWEL_COUNT
  );
}

// The input range of the last syllable that `composeSyllables` wrote.
export let syllableStart: usize = 0;
export let syllableEnd: usize = 0;

/**
 * Composes jamo from a syllable's start, for as long as syllables follow with at most one ASCII character between.
 * Returns the end of the output. It does not branch on trailing jamo or spaces, which cannot be predicted.
 */
export function composeSyllables(address: usize, output: usize): usize {
  let start: usize;
  let end: usize;
  let separatorLength: usize;
  do {
    start = address;
    const third = bswap(load<u32>(address, 6)) >> 8;
    const hasTrailing = third - FIRST_TRAILING <= LAST_TRAILING - FIRST_TRAILING;
    // The trailing jamo are fewer than 64, so the last byte tells them apart.
    const trailing = select<u32>((third - TRAILING_BASE) & 0x3f, 0, hasTrailing);
    const syllable =
      SYLLABLE_BASE + (readLeadingIndex(address) * VOWEL_COUNT + readVowelIndex(address)) * TRAILING_COUNT + trailing;
    const next = select<u32>(load<u8>(address, 9), load<u8>(address, 6), hasTrailing);
    store<u32>(output, inline.always(encodeThreeBytes(syllable)) | (next << 24));
    separatorLength = 1 - (next >> 7);
    output += 3 + separatorLength;
    end = select<usize>(address + 9, address + 6, hasTrailing);
    address = end + separatorLength;
  } while (inline.always(startsSyllable(address)));
  syllableStart = start;
  syllableEnd = end;
  return output - separatorLength;
}

/** Returns the syllable that two code points compose to, or 0. */
export function composeHangul(first: u32, second: u32): u32 {
  if (first - LEADING_BASE < LEADING_COUNT && second - VOWEL_BASE < VOWEL_COUNT) {
    return SYLLABLE_BASE + ((first - LEADING_BASE) * VOWEL_COUNT + second - VOWEL_BASE) * TRAILING_COUNT;
  }
  const isLvSyllable = isSyllable(first) && (first - SYLLABLE_BASE) % TRAILING_COUNT === 0;
  return isLvSyllable && second - TRAILING_BASE - 1 < TRAILING_COUNT - 1 ? first + second - TRAILING_BASE : 0;
}
