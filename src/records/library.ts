// The public functions that verify one record. Each converts its options to settings and content for `verifyRecord`.
import { encodeUtf8 } from "../core/bytes.ts";
import { createInvalidArgumentError } from "../core/errors.ts";
import { checkPropertyNames } from "../core/options.ts";
import {
  type CheckCode,
  computeVerdict,
  createFailedCheck,
  createIncompleteCheck,
  createMalformedResult,
  type Verification,
} from "../core/verdict.ts";
import { type AnyContent, selectPreset, unwrapContent } from "../hash/any-content.ts";
import { checkEngine } from "../hash/engine/engines.ts";
import { hasMethod, isStreamSource } from "../hash/sources.ts";
import type { StreamOptions } from "../hash/streams.ts";
import { readKeyInputs } from "../keys/trust/key-set.ts";
import { listSecrets, SecretRing } from "../keys/trust/secrets.ts";
import { KeyRing } from "../keys/trust/trust.ts";
import { parseCheckpoint } from "../log/checkpoint.ts";
import type { ContentCopy } from "./copies.ts";
import {
  type FileContents,
  listFileContents,
  RECEIPT_OPTIONS,
  type ReceiptOptions,
  resolveRules,
  STATEMENT_OPTIONS,
  type StatementOptions,
} from "./options.ts";
import { loadTimestampVerifier } from "./proof/trusted-time.ts";
import { SIDES } from "./receipt/format.ts";
import type { ReceiptResult, ReceiptVerification } from "./receipt/verify.ts";
import { applyRequiredChecks } from "./required-checks.ts";
import { SubjectFile } from "./statement/subject-files.ts";
import type { StatementVerification } from "./statement/verify.ts";
import { type ContentResolver, type UnknownVerification, verifyRecord } from "./verify.ts";

export interface VerifyReceiptOptions extends ReceiptOptions, Pick<StreamOptions, "engine" | "onProgress"> {
  input?: AnyContent | undefined;
  output?: AnyContent | undefined;
  /** Published checkpoints, to compare a proof with. */
  heads?: FileContents | undefined;
}

export interface VerifyStatementOptions extends StatementOptions, Pick<StreamOptions, "engine"> {
  /** Files, as bytes, text or streams. Each must be one of the Statement's subjects. */
  subjects?: readonly AnyContent[] | undefined;
}

export interface VerifyRecordOptions extends VerifyReceiptOptions, VerifyStatementOptions {}

export type RecordVerification = ReceiptVerification | StatementVerification | UnknownVerification;

const RECEIPT_OPTION_NAMES = [
  "publicKeys",
  "signal",
  "requiredChecks",
  "heads",
  ...RECEIPT_OPTIONS,
  ...SIDES,
  "engine",
  "onProgress",
];
const STATEMENT_OPTION_NAMES = ["publicKeys", "signal", "engine", "requiredChecks", ...STATEMENT_OPTIONS];
const RECORD_OPTION_NAMES = [...RECEIPT_OPTION_NAMES, ...STATEMENT_OPTIONS];

function createContentCopy(name: string, input: AnyContent): ContentCopy {
  const content = unwrapContent(input);
  return { name, open: () => content, isOneShot: isStreamSource(content) && !hasMethod(content, "stream") };
}

function createSubjectFile(input: AnyContent, index: number): SubjectFile {
  const copy = createContentCopy(`subjects[${index}]`, typeof input === "string" ? encodeUtf8(input) : input);
  if (selectPreset(copy.open()) === "json")
    throw createInvalidArgumentError("each of subjects must be bytes, a string or a stream");
  return new SubjectFile(copy);
}

function createContentResolver({ input, output, subjects = [] }: VerifyRecordOptions): ContentResolver {
  if (!Array.isArray(subjects)) throw createInvalidArgumentError("subjects must be an array");
  const listCopies = (content: AnyContent | undefined): ContentCopy[] | undefined =>
    content === undefined ? undefined : [createContentCopy("the given copy", content)];
  const sides = { input: listCopies(input), output: listCopies(output) };
  return { findSide: (_id, name) => sides[name], givenSubjects: subjects.map(createSubjectFile) };
}

async function verifyWithOptions(record: unknown, options: VerifyRecordOptions): Promise<RecordVerification> {
  const { signal, onProgress } = options;
  signal?.throwIfAborted();
  const checkpoints = listFileContents(options.heads, "heads").map(parseCheckpoint);
  const rules = resolveRules(options, checkpoints);
  const engine = checkEngine(options.engine);
  const content = createContentResolver(options);
  const secrets = new SecretRing(listSecrets(options), engine);
  const keySet = readKeyInputs(options.publicKeys);
  const trust = keySet.then(({ keys }) => new KeyRing(keys));
  // The spread is last, since V8 is slow to add properties to a copied object.
  const settings = { engine, signal, onProgress, trust, secrets, hints: true, keepsStatement: true, ...rules };
  // An invalid key rejects the call even if the record is too malformed to need one.
  const verifying = (async () => verifyRecord(record, settings, content))();
  const roots = rules.tsaRootCertificates && loadTimestampVerifier(rules.tsaRootCertificates);
  const result = (await Promise.all([verifying, trust, roots]))[0] as ReceiptResult;
  if (rules.requiredChecks || rules.checkpoints) applyRequiredChecks(result, rules);
  const { skippedKeys } = await keySet;
  if (skippedKeys.length > 0) result.limitations = [...result.limitations, ...skippedKeys];
  delete result.hintBytes;
  delete result.decision;
  return result;
}

/** Converts the result for a record of another kind into a failure of the expected `kind`. */
function requireKind<Result extends RecordVerification>(
  kind: Result["kind"],
  result: RecordVerification,
  code: CheckCode,
  message: string,
): Result {
  if (result.kind === kind) return result as Result;
  const isMalformed = result.kind === "unknown" && result.checks.format?.code !== "unknown-record";
  return { ...(isMalformed ? result : createMalformedResult({ code, message })), kind } as Result;
}

/**
 * Verifies a receipt, given as JSON text or as a value. Prefer the text: JSON.parse hides duplicate keys.
 * An invalid receipt gives a result; only invalid options or a failing stream reject.
 */
export async function verifyReceipt(
  receipt: unknown,
  options: VerifyReceiptOptions = {},
): Promise<ReceiptVerification> {
  checkPropertyNames(options, RECEIPT_OPTION_NAMES, "the options");
  return requireKind(
    "receipt",
    await verifyWithOptions(receipt, options),
    "invalid-receipt",
    "this is not a receipt: it has no receipt_hash",
  );
}

/** Like `verifyReceipt`, for a DSSE envelope or a Sigstore bundle. */
export async function verifyStatement(
  envelope: unknown,
  options: VerifyStatementOptions = {},
): Promise<StatementVerification> {
  checkPropertyNames(options, STATEMENT_OPTION_NAMES, "the options");
  return requireKind(
    "statement",
    await verifyWithOptions(envelope, options),
    "invalid-envelope",
    "this is not a DSSE envelope or a bundle",
  );
}

/** Like `verifyReceipt`, for any kind of record that `verify` reads. */
export async function verifyAnyRecord(record: unknown, options: VerifyRecordOptions = {}): Promise<RecordVerification> {
  checkPropertyNames(options, RECORD_OPTION_NAMES, "the options");
  const [sides, hasSubjects] = [SIDES.filter((side) => options[side] !== undefined), Boolean(options.subjects?.length)];
  const result = await verifyWithOptions(record, options);
  // Content that this kind of record does not cover must not be ignored silently.
  const { checks }: Verification = result;
  if (result.kind === "receipt" && hasSubjects)
    checks.subject = createFailedCheck("subject-mismatch", "a receipt has no subjects");
  for (const side of result.kind === "statement" ? sides : [])
    checks[side] = createIncompleteCheck("content-unused", `a Statement has no ${side}; give its files as subjects`);
  return { ...result, verdict: computeVerdict(checks) };
}
