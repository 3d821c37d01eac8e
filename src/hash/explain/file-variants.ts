// The transformations that editors and file transfers apply.
import { measureBom } from "../../core/bytes.ts";
import { CR, LF } from "../../core/characters.ts";
import type { ContentVariant, Transformation } from "./variant.ts";

/** Content in segments, so that a change at either end copies nothing. */
type Segments = Uint8Array[];

interface FileTransformation extends Transformation {
  /** Undefined if it would change nothing. */
  apply(segments: Segments): Segments | undefined;
}

const BOM = /* @__PURE__ */ Uint8Array.of(0xef, 0xbb, 0xbf);
const NEWLINE = /* @__PURE__ */ Uint8Array.of(LF);

/** Returns the same bytes if their line endings need no conversion. */
function convertLineEndings(bytes: Uint8Array, useCrlf: boolean): Uint8Array {
  const findNextMismatch = (from: number): number => {
    let offset = bytes.indexOf(LF, from);
    while (offset >= 0 && (bytes[offset - 1] === CR) === useCrlf) offset = bytes.indexOf(LF, offset + 1);
    return offset;
  };
  let mismatchCount = 0;
  for (let offset = findNextMismatch(0); offset >= 0; offset = findNextMismatch(offset + 1)) mismatchCount++;
  if (mismatchCount === 0) return bytes;

  const changed = new Uint8Array(bytes.length + (useCrlf ? mismatchCount : -mismatchCount));
  for (let offset = 0, length = 0; offset < bytes.length; offset++) {
    const byte = bytes[offset];
    if (byte === CR && bytes[offset + 1] === LF) continue;
    if (byte === LF && useCrlf) changed[length++] = CR;
    changed[length++] = byte;
  }
  return changed;
}

function convertSegmentLineEndings(segments: Segments, useCrlf: boolean): Segments | undefined {
  const changed = segments.map((segment) => convertLineEndings(segment, useCrlf));
  return changed.some((segment, index) => segment !== segments[index]) ? changed : undefined;
}

/** One from each group can happen together, in this order. So the first group sees the content as one segment. */
const TRANSFORMATION_GROUPS: FileTransformation[][] = [
  [
    {
      code: "final-newline-removed",
      description: "without its final newline",
      apply: ([bytes]) => (bytes.at(-1) === LF ? [bytes.subarray(0, bytes.at(-2) === CR ? -2 : -1)] : undefined),
    },
    { code: "final-newline-added", description: "with a final newline added", apply: ([bytes]) => [bytes, NEWLINE] },
  ],
  [
    {
      code: "lf-line-ends",
      description: "with LF line ends",
      apply: (segments) => convertSegmentLineEndings(segments, false),
    },
    {
      code: "crlf-line-ends",
      description: "with CRLF line ends",
      apply: (segments) => convertSegmentLineEndings(segments, true),
    },
  ],
  [
    {
      code: "bom-removed",
      description: "without its byte order mark",
      apply: ([first, ...rest]) => (measureBom(first) ? [first.subarray(BOM.length), ...rest] : undefined),
    },
    { code: "bom-added", description: "with a byte order mark added", apply: (segments) => [BOM, ...segments] },
  ],
];

function* generateCombinations(
  segments: Segments,
  transformations: Transformation[],
  groupIndex: number,
): Generator<ContentVariant> {
  if (groupIndex < TRANSFORMATION_GROUPS.length) {
    yield* generateCombinations(segments, transformations, groupIndex + 1);
    for (const transformation of TRANSFORMATION_GROUPS[groupIndex]) {
      const changed = transformation.apply(segments);
      if (changed) yield* generateCombinations(changed, [...transformations, transformation], groupIndex + 1);
    }
  } else if (transformations.length > 0) {
    yield {
      transformations,
      writeTo(stage) {
        for (const [index, segment] of segments.entries()) stage.write(segment, index === segments.length - 1);
      },
    };
  }
}

/** Yields the content after each combination of transformations that changes it. */
export function generateFileVariants(content: Uint8Array): Generator<ContentVariant> {
  return generateCombinations([content], [], 0);
}
