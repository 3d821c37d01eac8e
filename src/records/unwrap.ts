// Finds the records in one JSON value of a source: the value itself, or any number inside it, as in a batch of log events.
import { decodeUtf8 } from "../core/bytes.ts";
import { catchValidationError, expectReceiptHashError, quoteText } from "../core/errors.ts";
import type { Content } from "../core/stage.ts";
import { type Check, computeVerdict, createFailedCheck, createIncompleteCheck } from "../core/verdict.ts";
import { validateJson } from "../hash/canonical.ts";
import { type ParsedRecord, projectRecordText, type RecordReadOptions } from "./read.ts";
import { type RecordMatch, searchJsonText } from "./search.ts";
import { type ContentResolver, type RecordResult, type VerifierSettings, verifyRecord } from "./verify.ts";

export interface FoundRecord {
  text: Content;
  /** Its JSON Pointer, which continues through strings that hold JSON. Undefined for the whole value. */
  pointer?: string | undefined;
  /** Set if the search has parsed it already. */
  parsed?: ParsedRecord | undefined;
  /** Set if there is no record to verify, and this is the result. */
  problem?: Check | undefined;
}

/** One mention makes the run incomplete, so only the first of a value are reported. */
const MAX_MENTION_COUNT = 100;
const MENTION_MESSAGE =
  "receipt_hash or payloadType is mentioned here, outside any record; if this text holds a record, export it as JSON";

const isWithinPointer = (pointer: string, parent: string): boolean => `${pointer}/`.startsWith(`${parent}/`);

function convertMatches(matches: RecordMatch[], recordAt: string | undefined): FoundRecord[] {
  const recordHashes = new Set(matches.flatMap(({ text, hashes }) => (text !== undefined && hashes) || []));
  const records: FoundRecord[] = [];
  let mentionCount = 0;
  for (const { pointer, text, hashes } of matches) {
    if (text !== undefined) records.push({ text, pointer: pointer || undefined });
    else if (hashes?.every((hash) => recordHashes.has(hash)) || !isWithinPointer(pointer, recordAt ?? "")) continue;
    else if (mentionCount++ < MAX_MENTION_COUNT)
      records.push({ text: "", pointer, problem: createIncompleteCheck("unread-mention", MENTION_MESSAGE) });
  }
  return records;
}

/** Returns at least one entry. `recordAt` is a JSON Pointer at which the value must have a record. */
export function findRecords(value: Uint8Array, options: RecordReadOptions, recordAt?: string): FoundRecord[] {
  const isValidJson = (text: Content): boolean =>
    catchValidationError(() => validateJson(text, { engine: options.engine, roundIntegers: true }) ?? true) === true;
  try {
    const parsed = projectRecordText(value, options, () => undefined);
    if (parsed) return [{ text: value, parsed }];
  } catch (error) {
    // Only a record's own integers must be exact.
    if (expectReceiptHashError(error).code !== "unsafe-integer" || !isValidJson(value)) return [{ text: value }];
  }
  let matches: RecordMatch[];
  try {
    matches = searchJsonText(decodeUtf8(value), isValidJson);
  } catch (error) {
    const { code, message } = expectReceiptHashError(error);
    return [{ text: "", problem: createFailedCheck(code, message) }];
  }
  const pointers = matches.flatMap(({ pointer, text }) => (text === undefined ? [] : pointer));
  if (pointers.length === 0) return [{ text: value }];
  const records = convertMatches(matches, recordAt);
  const isAtPointer = (pointer: string): boolean =>
    recordAt === undefined || isWithinPointer(pointer, recordAt) || isWithinPointer(recordAt, pointer);
  if (pointers.some(isAtPointer)) return records;
  const problem = createFailedCheck("unknown-record", `the value has no record at ${quoteText(recordAt as string)}`);
  return [{ text: "", pointer: recordAt, problem }, ...records];
}

export function verifyFoundRecord(
  { text, parsed, problem }: FoundRecord,
  settings: VerifierSettings,
  content: ContentResolver,
): RecordResult | Promise<RecordResult> {
  if (!problem) return verifyRecord(text, settings, content, parsed);
  const checks = { format: problem };
  return { kind: "unknown", verdict: computeVerdict(checks), checks, limitations: [] };
}
