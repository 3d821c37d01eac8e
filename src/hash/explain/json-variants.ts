// The serialisations that programs commonly hash instead of canonical JSON.
import { CHECK_UTF8, ROUND_INTEGERS } from "../../core/abi.ts";
import { areBytesEqual } from "../../core/bytes.ts";
import type { Stage } from "../../core/stage.ts";
import { DIALECT_STEPS } from "../json/dialects.ts";
import { createAsciiEscaper, writeRankedKeys, writeWithoutRanks, writeWithWhitespace } from "./json-formatting.ts";
import type { MemoizedContent } from "./memoized-content.ts";
import type { ContentVariant } from "./variant.ts";

const PYTHON_STEPS = DIALECT_STEPS["legacy-sortkeys-json-v0"] | CHECK_UTF8;
const JAVASCRIPT_STEPS = DIALECT_STEPS["rfc-8785-jcs"] | CHECK_UTF8 | ROUND_INTEGERS;

/** Compact text whose tokens are serialised under `steps`, but whose keys are not sorted. */
function serializeUnsorted(json: MemoizedContent, steps: number, integersFirst: boolean): MemoizedContent | undefined {
  const ranked = json.transform(steps, (stage) => writeRankedKeys(json.bytes, integersFirst, stage));
  return ranked?.transform(0, (stage) => writeWithoutRanks(ranked.bytes, stage));
}

function* generatePythonSerializations(json: MemoizedContent, sortKeys: boolean): Generator<ContentVariant> {
  const hasEscapes = !json.isAscii() || json.bytes.includes(0x7f);
  for (const compact of [true, false]) {
    for (const ensureAscii of hasEscapes ? [true, false] : [true]) {
      const options = [
        sortKeys && "sort_keys=True",
        compact && 'separators=(",", ":")',
        !ensureAscii && "ensure_ascii=False",
      ];
      const description = `as Python writes it with json.dumps(${["value", ...options].filter(Boolean).join(", ")})`;
      const writeTo = (stage: Stage): void => {
        const sink = ensureAscii && hasEscapes ? createAsciiEscaper(stage) : stage;
        if (compact) sink.write(json.bytes, true);
        else writeWithWhitespace(json.bytes, false, sink);
      };
      yield { transformations: [{ code: "python-json-dumps", description }], writeTo };
    }
  }
}

function* generatePythonVariants(json: MemoizedContent): Generator<ContentVariant> {
  const sorted = json.transform(PYTHON_STEPS);
  if (!sorted) return;
  yield* generatePythonSerializations(sorted, true);
  const inSourceOrder = serializeUnsorted(json, PYTHON_STEPS, false);
  if (inSourceOrder && !areBytesEqual(inSourceOrder.bytes, sorted.bytes))
    yield* generatePythonSerializations(inSourceOrder, false);
}

function* generateJavaScriptVariants(json: MemoizedContent): Generator<ContentVariant> {
  const createVariant = (code: string, description: string, writeTo: ContentVariant["writeTo"]): ContentVariant => ({
    transformations: [{ code, description }],
    writeTo,
  });
  const sorted = json.transform(JAVASCRIPT_STEPS);
  const reordered = sorted && serializeUnsorted(sorted, JAVASCRIPT_STEPS, true);
  if (!reordered) return;
  const description = "with sorted keys, but integer-like keys first, as a JS object orders them";
  yield createVariant("integer-keys-first", description, reordered.writeTo);

  const inSourceOrder = serializeUnsorted(json, JAVASCRIPT_STEPS, true);
  if (!inSourceOrder) return;
  yield createVariant("json-stringify", "as JSON.stringify writes it, with its keys unsorted", inSourceOrder.writeTo);
  yield createVariant("json-stringify", "as JSON.stringify(value, null, 2) writes it", (stage) =>
    writeWithWhitespace(inSourceOrder.bytes, true, stage),
  );
}

/** For valid JSON. Each variant is to be hashed as it is. */
export function* generateJsonVariants(json: MemoizedContent): Generator<ContentVariant> {
  yield* generatePythonVariants(json);
  yield* generateJavaScriptVariants(json);
}
