// Reads a record strictly, and no further than its checks need.
import { encodeUtf8 } from "../core/bytes.ts";
import { QUOTE } from "../core/characters.ts";
import { expectReceiptHashError } from "../core/errors.ts";
import type { Content } from "../core/stage.ts";
import { type AnyContent, isContent } from "../hash/any-content.ts";
import { type CanonicalOptions, parseJson, validateJson } from "../hash/canonical.ts";
import { withCanonicalText } from "../hash/engine/canonical-text.ts";
import type { Engine } from "../hash/engine/engines.ts";
import { parseValidatedJson } from "../hash/json/parse.ts";
import {
  type CanonicalText,
  createQuery,
  RawSlice,
  selectBase64,
  selectCached,
  selectObjects,
  selectRaw,
} from "../hash/json/query.ts";
import { findChild, trimJsonText } from "../hash/json/slices.ts";
import { classifyRecord, type RecordShape } from "./classify.ts";
import type { ContentCopy } from "./copies.ts";
import type { InlineContent } from "./receipt/content-check.ts";
import { SIDES } from "./receipt/format.ts";
import { createParsedReceipt, RECEIPT_MEMBERS } from "./receipt/read.ts";
import type { ParsedReceipt } from "./receipt/verify.ts";

export type ParsedRecord =
  | { shape: "receipt"; receipt: ParsedReceipt; inline?: InlineContent | undefined }
  | { shape: Exclude<RecordShape, "receipt" | "receipt with content">; value: unknown };

export interface RecordReadOptions extends CanonicalOptions {
  engine: Engine;
}

const INLINE_COPY_NAME = "the inline copy";

// Fast paths for the common records. A closed query matches no other member, since one could change the record's shape.
const RECEIPT_QUERY = /* @__PURE__ */ (() => createQuery(RECEIPT_MEMBERS))();
const WITH_CONTENT_QUERY = /* @__PURE__ */ (() =>
  createQuery({ input: selectRaw(), output: selectRaw(), receipt: RECEIPT_MEMBERS }, { isClosed: true }))();
const SIGNATURE_QUERY = /* @__PURE__ */ (() => createQuery({ keyid: selectCached(), sig: selectBase64() }))();
const ENVELOPE_QUERY = /* @__PURE__ */ (() =>
  createQuery(
    { payload: selectBase64(), payloadType: selectCached(), signatures: selectObjects(SIGNATURE_QUERY) },
    { isClosed: true },
  ))();

function createInlineCopy(content: unknown): ContentCopy | undefined {
  return content === undefined
    ? undefined
    : { name: INLINE_COPY_NAME, open: () => content as AnyContent, isTentative: content === null };
}

function createEncodedCopy(bytes: Uint8Array, encodedType: "string" | "value"): ContentCopy {
  return { name: INLINE_COPY_NAME, open: () => bytes, encodedType };
}

export function readRecordValue(value: unknown): ParsedRecord {
  const shape = classifyRecord(value);
  if (shape === "receipt") return { shape, receipt: { members: value } };
  if (shape !== "receipt with content") return { shape, value };
  const { receipt, input, output } = value as Record<string, unknown>;
  return {
    shape: "receipt",
    receipt: { members: receipt },
    inline: { input: createInlineCopy(input), output: createInlineCopy(output) },
  };
}

function convertProjectedContent(member: unknown): ContentCopy | undefined {
  if (!(member instanceof RawSlice)) return createInlineCopy(member);
  return createEncodedCopy(member.bytes, member.encoding === "value" ? "value" : "string");
}

function projectReceiptRecord(text: CanonicalText, engine: Engine): ParsedRecord | undefined {
  const wrapped = text.project(WITH_CONTENT_QUERY);
  const receipt = createParsedReceipt(wrapped ? wrapped.receipt : text.project(RECEIPT_QUERY), text, engine);
  const inline = wrapped && {
    input: convertProjectedContent(wrapped.input),
    output: convertProjectedContent(wrapped.output),
  };
  return receipt && { shape: "receipt", receipt, inline };
}

function projectEnvelope(text: CanonicalText): ParsedRecord | undefined {
  const value = text.project(ENVELOPE_QUERY);
  return value?.signatures && value.payloadType !== undefined ? { shape: "envelope", value } : undefined;
}

/** Reads the usual shapes, which leave no room for another record. For any other, it returns the result of `readOther`. */
export function projectRecordText<Other>(
  record: Content,
  options: RecordReadOptions,
  readOther: (text: CanonicalText) => Other,
): ParsedRecord | Other {
  return withCanonicalText(options.engine, (text) => {
    validateJson(record, options, text);
    return projectEnvelope(text) ?? projectReceiptRecord(text, options.engine) ?? readOther(text);
  });
}

/** An unsafe integer is an error only inside a receipt. The content check judges inline content, and no signature covers an envelope's. */
function readWithUnsafeIntegers(content: Content, options: RecordReadOptions, integerError: unknown): ParsedRecord {
  const { engine, roundIntegers } = options;
  const value = parseJson(content, { engine, roundIntegers: true });
  const shape = classifyRecord(value);
  if (shape === "receipt" || shape === "proof") throw integerError;
  if (shape !== "receipt with content") return { shape, value };
  const record = trimJsonText(typeof content === "string" ? encodeUtf8(content) : content);
  const inline: InlineContent = {};
  for (const side of SIDES) {
    const text = findChild(record, side);
    const isPlain = text && (text[0] === QUOTE || parseValidatedJson(text) === null);
    inline[side] =
      text && (isPlain ? createInlineCopy(parseValidatedJson(text)) : createEncodedCopy(text.slice(), "value"));
  }
  return {
    shape: "receipt",
    receipt: { members: parseJson(findChild(record, "receipt") as Uint8Array, { engine, roundIntegers }) },
    inline,
  };
}

export function readRecordText(content: Content, options: RecordReadOptions): ParsedRecord {
  try {
    return projectRecordText(content, options, (text) => readRecordValue(text.parse()));
  } catch (error) {
    if (expectReceiptHashError(error).code !== "unsafe-integer") throw error;
    return readWithUnsafeIntegers(content, options, error);
  }
}

/** Parses every member of a receipt whose text is already validated. `record` may wrap it with its content. */
export function parseFullReceipt(record: unknown): Record<string, unknown> {
  const value = Object(isContent(record) ? parseValidatedJson(record) : record);
  return "receipt_hash" in value ? value : value.receipt;
}
