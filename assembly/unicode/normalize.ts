// Streaming NFC, NFD, NFKC and NFKD. Most text is already normalised, so this scans for the exceptions. Vector filters
// find candidates, which get the quick check of UAX #15, section 9. A candidate that fails it takes a fast path (a
// cached character or pair, or a run of Hangul syllables) or else the full algorithm.
import { FORM_MASK } from "../../src/core/abi";
import { session } from "../session";
import { clearBlock, copyBytes } from "../simd";
import { getLastSequenceLength, isContinuation, readCodePoint } from "../utf8";
import { composeSyllables, isJamo, startsSyllable, syllableEnd, syllableStart } from "./hangul";
import { BLOCK_SIZE, candidateBits, findCandidateBlock, resetFilter, selectFilter } from "./quick-check";
import { getPairLength, getPairSlot, getSingleLength, getSingleSlot } from "./replacements";
import { hasTooManyNonStarters, isBoundary, normalizeSegment, segmentEnd } from "./segment";
import { getFormTables, getProperties, getQuickIndex, MAY_CHANGE, MAY_COMPOSE, QUICK_VALUES } from "./tables";

/** If a block has more stable candidates than this, the filter does not suit the script and is reselected. */
const MAX_FALSE_POSITIVES = 7;

/** Whether the character before `address` has a lower class. Classes must rise strictly, which bounds a run. */
function followsLowerClass(address: usize, combiningClass: u32, tables: usize): bool {
  const length = inline.always(getLastSequenceLength(load<u32>(address - 4)));
  const index = inline.always(getQuickIndex(load<u32>(address - length)));
  return length === 1 || <u32>load<u8>(tables + index, QUICK_VALUES) < combiningClass;
}

/** Returns the last normalisation boundary before `address`, or `lowerBound`. */
function findPreviousBoundary(address: usize, lowerBound: usize, form: i32): usize {
  while (address > lowerBound) {
    address--;
    if (isContinuation(load<u8>(address))) continue;
    if (isBoundary(getProperties(inline.always(readCodePoint(address))), form)) break;
  }
  return address;
}

/**
 * Normalises complete, valid UTF-8. Returns the end of the output, or 0 if the character at `segmentEnd` exceeds
 * MAX_NON_STARTERS. Overwrites the margin after `end`.
 */
export function normalize(start: usize, end: usize, output: usize, isLast: bool): usize {
  const form = session.steps & FORM_MASK;
  const tables = getFormTables(form);
  clearBlock(end);

  /** All input before this address has been written or is pending in the session. */
  let processedEnd = start;
  if (session.starter | session.markCount) {
    output = normalizeSegment(start, end, output, isLast);
    if (hasTooManyNonStarters) return 0;
    processedEnd = segmentEnd;
  }

  // The input and output addresses of the last fast-path replacement, if it ended at `processedEnd`. If further marks
  // follow, the full algorithm restarts there.
  let replacementInput: usize = 0;
  let replacementOutput: usize = 0;
  resetFilter();
  for (let block = processedEnd; block < end; block = max(block + BLOCK_SIZE, processedEnd)) {
    block = inline.always(findCandidateBlock(block, end, tables));
    if (block >= end) break;
    let falsePositives = 0;
    for (let candidates = candidateBits; candidates; ) {
      const address = block + <usize>ctz(candidates);
      candidates &= candidates - 1;
      const bytes = load<u32>(address);
      const index = inline.always(getQuickIndex(bytes));
      const quickValue: u32 = load<u8>(tables + index, QUICK_VALUES);
      /** Valid only for sequences of two and three bytes. */
      const next = address + 2 + ((bytes >> 5) & 1);
      const isAstral = (bytes & 0xff) >= 0xf0;

      if (quickValue === MAY_COMPOSE) {
        if (isJamo(index) && address - processedEnd >= 3 && inline.always(startsSyllable(address - 3))) {
          output = composeSyllables(
            address - 3,
            inline.always(copyBytes(output, processedEnd, address - 3 - processedEnd)),
          );
          replacementInput = syllableStart;
          replacementOutput = output - 3;
          processedEnd = syllableEnd;
          if (processedEnd - block >= BLOCK_SIZE) break;
          candidates &= (<u64>-1) << (processedEnd - block);
          continue;
        }
        if (address > processedEnd || replacementInput) {
          // The previous character is already in the output if a fast path produced it.
          const isPreviousUnprocessed = address > processedEnd;
          const previousBytes = load<u32>(select<usize>(address, output, isPreviousUnprocessed) - 4);
          const length = inline.always(getLastSequenceLength(previousBytes));
          const slot = inline.always(getPairSlot(previousBytes >> (32 - 8 * length), address, index, form));
          if (getPairLength(slot)) {
            output = inline.always(copyBytes(output, processedEnd, address - processedEnd)) - length;
            replacementInput = select<usize>(address - length, replacementInput, isPreviousUnprocessed);
            replacementOutput = select<usize>(output, replacementOutput, isPreviousUnprocessed);
            store<u64>(output, load<u64>(slot));
            output += getPairLength(slot);
            processedEnd = next;
            continue;
          }
        }
      } else if (quickValue === MAY_CHANGE) {
        if (isAstral) {
          if (isBoundary(getProperties(readCodePoint(address)), form)) continue;
        } else {
          const slot = inline.always(getSingleSlot(address, index, form));
          if (getSingleLength(slot)) {
            replacementInput = address;
            replacementOutput = inline.always(copyBytes(output, processedEnd, address - processedEnd));
            v128.store(replacementOutput, v128.load(slot));
            output = replacementOutput + getSingleLength(slot);
            processedEnd = next;
            continue;
          }
        }
      } else if (
        !quickValue ||
        (address > processedEnd && inline.always(followsLowerClass(address, quickValue, tables)))
      ) {
        if (!isAstral && ++falsePositives === MAX_FALSE_POSITIVES + 1) selectFilter(address, tables);
        continue;
      }

      let segmentStart = inline.always(findPreviousBoundary(address, processedEnd, form));
      if (replacementInput && segmentStart === processedEnd) {
        segmentStart = processedEnd = replacementInput;
        output = replacementOutput;
      }
      output = normalizeSegment(
        segmentStart,
        end,
        inline.always(copyBytes(output, processedEnd, segmentStart - processedEnd)),
        isLast,
      );
      if (hasTooManyNonStarters) return 0;
      processedEnd = segmentEnd;
      replacementInput = 0;
      if (processedEnd - block >= BLOCK_SIZE) break;
      candidates &= (<u64>-1) << (processedEnd - block);
    }
  }

  // The next window may extend the last segment, so that segment stays pending in the session.
  const pendingStart = isLast ? end : findPreviousBoundary(end, processedEnd, form);
  if (replacementInput && pendingStart === processedEnd && !isLast)
    return normalizeSegment(replacementInput, end, replacementOutput, false);
  memory.copy(output, processedEnd, pendingStart - processedEnd);
  output += pendingStart - processedEnd;
  return pendingStart < end ? normalizeSegment(pendingStart, end, output, false) : output;
}
