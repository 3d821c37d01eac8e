import { concatBytes, encodeUtf8 } from "../../core/bytes.ts";
import { createInvalidArgumentError, quoteText } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import type { Content } from "../../core/stage.ts";
import { isContent } from "../../hash/any-content.ts";
import { type CanonicalOptions, canonicalizeText, canonicalizeToBytes } from "../../hash/canonical.ts";
import { encodeBase64 } from "../../hash/engine/base64.ts";
import { assertParsableSize } from "../../hash/json/parse.ts";
import { prepareSigner, type SigningOptions } from "../../keys/signer.ts";
import { assertRecordSize } from "../limits.ts";
import {
  createInvalidEnvelopeError,
  decodeInTotoEnvelope,
  type Envelope,
  encodePreAuthentication,
  MAX_SIGNATURES,
  PAYLOAD_TYPE,
  TEST_RESULT_PAYLOAD_TYPE,
} from "./dsse.ts";
import {
  type ContentRootAlg,
  createInvalidStatementError,
  getRootAlgorithm,
  getRootDialect,
  JCS,
  LEGACY,
  PREDICATE_TYPES,
  type Statement,
  validateInTotoType,
  validateRootAlgorithm,
  validateStatement,
} from "./format.ts";
import { computePayloadRoot, readStatement } from "./root.ts";
import { SUBJECT_HEX_LENGTHS } from "./subject-files.ts";
import { extractSubjects } from "./subjects.ts";

export interface EnvelopeSigningOptions extends SigningOptions {
  /** An unsigned hint that identifies the key. */
  keyid?: string | undefined;
  signal?: AbortSignal | undefined;
}

export interface SignStatementOptions extends EnvelopeSigningOptions, Pick<CanonicalOptions, "roundIntegers"> {
  /** The default is the one that the Statement declares, or else JCS. */
  contentRootAlg?: ContentRootAlg | undefined;
}

export interface SignedStatement {
  envelope: Envelope;
  /** The content root of the signed bytes, in hex. */
  root: string;
  contentRootAlg: ContentRootAlg;
}

const SIGNING_OPTION_NAMES = ["signer", "publicKey", "keyid", "signal"];

/** Returns a copy of `envelope` with one more signature. `payload` is its decoded payload. */
async function appendSignature(
  envelope: Envelope,
  payload: Uint8Array,
  options: EnvelopeSigningOptions,
): Promise<Envelope> {
  const { keyid, signal } = options;
  signal?.throwIfAborted();
  if (keyid !== undefined && typeof keyid !== "string") throw createInvalidArgumentError("keyid must be a string");
  const message = encodePreAuthentication(envelope.payloadType, payload);
  const sig = await (await prepareSigner(options)).sign(message, signal);
  const signed = { ...envelope, signatures: [...envelope.signatures, keyid === undefined ? { sig } : { keyid, sig }] };
  const framingLength = encodeUtf8(JSON.stringify({ ...signed, payload: "" })).length;
  assertRecordSize(framingLength + signed.payload.length, "the envelope");
  return signed;
}

/** in-toto's DigestSet requires lower-case hex under its standard names. Other names have their own encodings. */
function findDigestProblem(name: string, value: unknown): string | undefined {
  const length = Object.entries(SUBJECT_HEX_LENGTHS).find(([algorithm]) => algorithm === name.toLowerCase())?.[1];
  if (length && name !== name.toLowerCase()) return "must have a lower-case name";
  const isHex = typeof value === "string" && /^[\da-f]+$/.test(value) && value.length === (length ?? value.length);
  const mustBeHex = /^(?:sha|blake|ripemd|md5|sm3|gost|git[A-Z])/.test(name) || /^sha\d+:/i.test(String(value));
  return mustBeHex && !isHex
    ? `must be bare hex: ${length ?? "only"} lower-case digits, with no prefix such as "sha256:"`
    : undefined;
}

/** Refuses subjects that no verifier could match a file to. */
function validateSubjects({ subject }: Statement): void {
  if (subject.length === 0) throw createInvalidStatementError("a Statement needs at least one subject");
  for (const [index, entry] of subject.entries()) {
    if (extractSubjects([entry]).length === 0)
      throw createInvalidStatementError(`subject ${index} needs a digest, such as {"sha256": HEX}`);
    for (const [name, value] of Object.entries(entry.digest ?? {})) {
      const problem = findDigestProblem(name, value);
      if (problem) throw createInvalidStatementError(`the ${quoteText(name)} digest of subject ${index} ${problem}`);
    }
  }
}

function createPayload(
  input: Statement<object> | Content,
  statement: Statement,
  algorithm: ContentRootAlg,
  options: CanonicalOptions,
): Uint8Array {
  const dialect = getRootDialect(algorithm);
  if (getRootAlgorithm(statement) === algorithm)
    return isContent(input) ? canonicalizeText(input, dialect, options) : canonicalizeToBytes(input, dialect);
  if (statement.contentRootAlg !== undefined || algorithm === LEGACY) {
    throw createInvalidStatementError(
      `this Statement is read as ${getRootAlgorithm(statement)}, so it cannot be signed as ${algorithm}`,
    );
  }
  // Without a declaration, a verifier would read it under the legacy algorithm.
  if (!isContent(input)) return canonicalizeToBytes({ ...input, contentRootAlg: JCS }, dialect);
  // The first pass reports errors at their own offsets, and the second sorts the declaration into its position.
  const members = canonicalizeText(input, dialect, options).subarray(1);
  return canonicalizeText(concatBytes([encodeUtf8(`{"contentRootAlg":"${JCS}",`), members]), dialect, {
    roundIntegers: true,
  });
}

/**
 * Signs a Statement, given as a value or as JSON text. Under JCS it gains `contentRootAlg`, unless its predicate type
 * defines JCS. Under the legacy algorithm, only text can distinguish `1.0` from `1`.
 */
export async function signStatement(
  input: Statement<object> | Content,
  options: SignStatementOptions,
): Promise<SignedStatement> {
  checkPropertyNames(options, [...SIGNING_OPTION_NAMES, "contentRootAlg", "roundIntegers"], "the options");
  const statement: unknown = isContent(input) ? readStatement(input) : input;
  validateStatement(statement);
  validateInTotoType(statement);
  validateSubjects(statement);
  const contentRootAlg =
    validateRootAlgorithm(options.contentRootAlg) ?? validateRootAlgorithm(statement.contentRootAlg) ?? JCS;
  const payload = createPayload(input, statement, contentRootAlg, { roundIntegers: options.roundIntegers });
  assertRecordSize(4 * Math.ceil(payload.length / 3), "the envelope's payload in base64");
  assertParsableSize(payload);
  const payloadType = statement.predicateType === PREDICATE_TYPES.testResult ? TEST_RESULT_PAYLOAD_TYPE : PAYLOAD_TYPE;
  const unsigned = { payload: encodeBase64(payload), payloadType, signatures: [] };
  return {
    envelope: await appendSignature(unsigned, payload, options),
    root: computePayloadRoot(payload),
    contentRootAlg,
  };
}

/** Returns a copy of `envelope` with one more signature. Its payload, and therefore its root, is unchanged. */
export async function addSignature(envelope: Envelope, options: EnvelopeSigningOptions): Promise<Envelope> {
  checkPropertyNames(options, SIGNING_OPTION_NAMES, "the options");
  const { payload, signatures, isBundle } = decodeInTotoEnvelope(envelope);
  if (signatures.length === MAX_SIGNATURES)
    throw createInvalidEnvelopeError(`the envelope already has ${MAX_SIGNATURES} signatures`);
  // A bundle allows only one signature, so the result is its bare envelope.
  const bareEnvelope: Envelope = isBundle ? Object(envelope).dsseEnvelope : envelope;
  return appendSignature(structuredClone(bareEnvelope), payload, options);
}
