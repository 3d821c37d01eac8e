// Reads what the records claim about content, so that files can be matched to them. Nothing is verified here.
import { RecordSplitter } from "../../../audit/sources/splitter.ts";
import { decompressChunks } from "../../../buckets/gzip.ts";
import { EMPTY_BYTES, encodeUtf8 } from "../../../core/bytes.ts";
import { DIGEST_PREFIX_LENGTH, tryParseDigest } from "../../../core/digest.ts";
import { catchValidationError } from "../../../core/errors.ts";
import { parseJson } from "../../../hash/canonical.ts";
import { tryDecodeBase64 } from "../../../hash/engine/base64.ts";
import { type HashingProfile, parseProfile } from "../../../hash/profile/schema.ts";
import { classifyRecord } from "../../../records/classify.ts";
import { MAX_RECORD_BYTES } from "../../../records/limits.ts";
import { hasNoContentFiles } from "../../../records/receipt/content-check.ts";
import { type Receipt, SIDES, type Side } from "../../../records/receipt/format.ts";
import { decodeInTotoEnvelope } from "../../../records/statement/dsse.ts";
import { readStatement } from "../../../records/statement/root.ts";
import { indexSubjects, type SubjectDigests } from "../../../records/statement/subject-files.ts";
import { extractSubjects } from "../../../records/statement/subjects.ts";
import { findRecords } from "../../../records/unwrap.ts";
import { type Entry, ignoreCorruption } from "./entries.ts";
import { PAGE_PLATFORM } from "./platform.ts";

/** One side of a receipt, or one subject of a Statement. */
export interface Claim {
  role: Side | "subject";
  /** The entry that holds the record. */
  source: Entry;
  /** Only those of the algorithms that files are compared by. */
  hexDigests: string[];
  subject?: { name: string | undefined; digests: SubjectDigests };
  receiptId?: string;
  profile?: HashingProfile | undefined;
  /** The content and the salt key, if the record carries them. */
  inlineContent?: Uint8Array | undefined;
  saltKey?: Uint8Array | undefined;
}

export interface RecordClaims {
  source: Entry;
  /** Undefined for a Statement. It is not validated. */
  receipt?: Partial<Receipt>;
  claims: Claim[];
}

/** Reading this many adds about 20 ms to a run. */
const MAX_SAMPLED_RECORD_COUNT = 1000;

export const isSalted = ({ profile }: Claim): boolean => profile !== undefined && profile.salt_mode !== "none";

function readRecordClaims(text: string | Uint8Array, source: Entry): RecordClaims | undefined {
  const record = Object(parseJson(text, { roundIntegers: true }));
  const shape = classifyRecord(record);
  if (shape === "envelope") {
    const claims = extractSubjects(readStatement(decodeInTotoEnvelope(record).payload).subject).map(
      (subject): Claim => {
        const digests = indexSubjects([subject]);
        const hexDigests = [...digests.values()].flatMap((values) => [...values]);
        return { role: "subject", source, hexDigests, subject: { name: subject.name, digests } };
      },
    );
    return { source, claims };
  }
  if (shape !== "receipt" && shape !== "proof" && shape !== "receipt with content") return undefined;
  const decodeMember = (name: string): Uint8Array | undefined => {
    const value = record[name];
    if (shape === "receipt" || value === undefined || value === null) return undefined;
    if (shape === "proof") return tryDecodeBase64(value);
    return encodeUtf8(typeof value === "string" ? value : JSON.stringify(value, null, 2));
  };
  const receipt: Partial<Receipt> = shape === "receipt" ? record : Object(record.receipt);
  const { id: receiptId, decision } = receipt;
  if (typeof receiptId !== "string" || !decision || hasNoContentFiles(decision)) return { source, receipt, claims: [] };
  const claims = SIDES.flatMap((role): Claim[] => {
    const hex = tryParseDigest(decision[`${role}_hash`])?.slice(DIGEST_PREFIX_LENGTH);
    const profile = catchValidationError(() => parseProfile(decision[`${role}_profile`]));
    const [inlineContent, saltKey] = [role, "saltKey"].map(decodeMember);
    return hex ? [{ role, source, hexDigests: [hex], receiptId, profile, inlineContent, saltKey }] : [];
  });
  return { source, receipt, claims };
}

/** `isComplete` is false if the run may have further records. */
export async function sampleRecords(entries: Entry[]): Promise<{ records: RecordClaims[]; isComplete: boolean }> {
  const records: RecordClaims[] = [];
  let isComplete = true;
  const isFull = (): boolean => records.length >= MAX_SAMPLED_RECORD_COUNT;

  async function sampleEntry(source: Entry): Promise<void> {
    const addRecord = (_line: number, bytes: Uint8Array, start: number, end: number): void => {
      for (const { text, problem } of isFull() ? [] : findRecords(bytes.subarray(start, end), { engine: "auto" })) {
        const record = !problem && catchValidationError(() => readRecordClaims(text, source));
        if (record) records.push(record);
      }
    };
    const splitter = new RecordSplitter({ addRecord, addProblem() {} }, PAGE_PLATFORM.find);
    let byteCount = 0;
    for await (const chunk of decompressChunks(source.open(), PAGE_PLATFORM)) {
      splitter.write(chunk, false);
      byteCount += chunk.length;
      if (!isFull() && byteCount <= MAX_RECORD_BYTES) continue;
      isComplete &&= records.at(-1)?.source !== source;
      return;
    }
    splitter.write(EMPTY_BYTES, true);
  }

  for (const entry of entries)
    if (entry.guess.mayHoldRecords && !isFull()) await sampleEntry(entry).catch(ignoreCorruption);
  return { records, isComplete: isComplete && !isFull() };
}
