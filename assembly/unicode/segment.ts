// The full algorithm of UAX #15, one character at a time: decompose, reorder, compose. normalize.ts calls it only
// around the characters that may change.
import { COMBINES_BACKWARD, FORM_MASK, MAX_NON_STARTERS, NFC, NFD, NFKC, NFKD } from "../../src/core/abi";
import { MARKS } from "../memory";
import { session } from "../session";
import { encodeThreeBytes, getSequenceLength, readCodePoint, writeCodePoint } from "../utf8";
import {
  isSyllable,
  LEADING_BASE,
  SYLLABLE_BASE,
  TRAILING_BASE,
  TRAILING_COUNT,
  VOWEL_BASE,
  VOWEL_COUNT,
} from "./hangul";
import { compose, getCombiningClass, getMapping, getProperties } from "./tables";

/** Sentinel for no starter. The session stores starters plus one, so that this becomes 0. */
const NO_STARTER: u32 = 0xffffffff;
// A pending mark packs its code point, whether it can compose, and its combining class.
export const CODE_POINT: u32 = 0x1fffff;
const MARK_COMBINES: u32 = 1 << 21;
const MARK_CLASS_SHIFT: u32 = 24;

/** A stack of the decomposition's remaining code points. */
const PARTS = memory.data(4 * 32);

/** The address at which `normalizeSegment` stopped reading. */
export let segmentEnd: usize = 0;
/** Whether `normalizeSegment` stopped at a character that exceeds MAX_NON_STARTERS. */
export let hasTooManyNonStarters = false;

/** Whether a character never changes, and never changes what is before it. */
export function isBoundary(properties: u32, form: i32): bool {
  return !(properties & (0xff00 | form));
}

/** Keeps the marks in canonical order. The limit on their number bounds the cost. */
function insertMark(count: usize, mark: u32): void {
  let address = MARKS + 4 * count;
  for (; address > MARKS && load<u32>(address - 4) >> MARK_CLASS_SHIFT > mark >> MARK_CLASS_SHIFT; address -= 4) {
    store<u32>(address, load<u32>(address - 4));
  }
  store<u32>(address, mark);
}

/**
 * Normalises from `address` until two consecutive boundaries, and returns the end of the output. Unless `isLast`, a
 * segment that is still open at `end` stays pending in the session.
 */
export function normalizeSegment(address: usize, end: usize, output: usize, isLast: bool): usize {
  const form = session.steps & FORM_MASK;
  const isComposing = (form & (NFC | NFKC)) !== 0;
  const decompositionFlag = form & (NFC | NFD) ? NFD : NFKD;
  let starter = session.starter - 1;
  let markCount = session.markCount;
  let parts = PARTS;
  let character = address;
  let afterBoundary = false;
  hasTooManyNonStarters = false;

  while (true) {
    let codePoint = NO_STARTER;
    let properties: u32 = 0;
    if (parts > PARTS) {
      parts -= 4;
      codePoint = load<u32>(parts);
      properties = getProperties(codePoint);
    } else if (address < end) {
      codePoint = inline.always(readCodePoint(address));
      properties = getProperties(codePoint);
      const boundary = isBoundary(properties, form);
      // Returning to the scanner takes time, so stop only at the second boundary in a row.
      if (boundary && afterBoundary) {
        codePoint = NO_STARTER;
        properties = 0;
      } else {
        character = address;
        address += inline.always(getSequenceLength(load<u8>(address)));
      }
      afterBoundary = boundary;
    } else if (!isLast) break;

    if (properties & decompositionFlag && !isSyllable(codePoint)) {
      const mapping = getMapping(properties);
      for (let part = mapping + 4 * load<u32>(mapping); part > mapping; part -= 4, parts += 4) {
        store<u32>(parts, load<u32>(part));
      }
      continue;
    }

    if (getCombiningClass(properties)) {
      if (markCount === MAX_NON_STARTERS) {
        hasTooManyNonStarters = true;
        address = character;
        break;
      }
      const combines = properties & COMBINES_BACKWARD ? MARK_COMBINES : 0;
      inline.always(
        insertMark(markCount++, codePoint | combines | (getCombiningClass(properties) << MARK_CLASS_SHIFT)),
      );
      continue;
    }

    // A starter ends the pending segment.
    if (isComposing && starter !== NO_STARTER) {
      let remainingCount: usize = 0;
      let blockedClass: u32 = 0;
      for (let index: usize = 0; index < markCount; index++) {
        const mark = load<u32>(4 * index, MARKS);
        const canCompose = mark & MARK_COMBINES && mark >> MARK_CLASS_SHIFT !== blockedClass;
        const composite = canCompose ? inline.always(compose(starter, mark & CODE_POINT)) : 0;
        if (composite) starter = composite;
        else {
          store<u32>(4 * remainingCount++, mark, MARKS);
          blockedClass = mark >> MARK_CLASS_SHIFT;
        }
      }
      markCount = remainingCount;
      const composite =
        properties & COMBINES_BACKWARD && !remainingCount ? inline.always(compose(starter, codePoint)) : 0;
      if (composite) {
        starter = composite;
        continue;
      }
    }
    if (starter !== NO_STARTER) output = inline.always(writeCodePoint(output, starter));
    for (let index: usize = 0; index < markCount; index++) {
      output = inline.always(writeCodePoint(output, load<u32>(4 * index, MARKS) & CODE_POINT));
    }
    markCount = 0;
    starter = codePoint;
    if (codePoint === NO_STARTER) break;
    if (!isComposing && isSyllable(codePoint)) {
      output = inline.always(writeJamo(output, codePoint - SYLLABLE_BASE));
      starter = NO_STARTER;
    }
  }
  session.starter = starter + 1;
  session.markCount = markCount;
  segmentEnd = address;
  return output;
}

function writeJamo(output: usize, syllable: u32): usize {
  const trailing = syllable % TRAILING_COUNT;
  const lvIndex = syllable / TRAILING_COUNT;
  store<u32>(output, inline.always(encodeThreeBytes(LEADING_BASE + lvIndex / VOWEL_COUNT)));
  store<u32>(output + 3, inline.always(encodeThreeBytes(VOWEL_BASE + (lvIndex % VOWEL_COUNT))));
  store<u32>(output + 6, inline.always(encodeThreeBytes(TRAILING_BASE + trailing)));
  return output + select<usize>(9, 6, trailing);
}
