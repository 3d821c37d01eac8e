// The checks of one DSSE envelope, and of the Statement in it.

import type { Digest } from "../../core/digest.ts";
import { expectReceiptHashError, quoteText } from "../../core/errors.ts";
import {
  computeVerdict,
  createFailedCheck,
  createIncompleteCheck,
  createMalformedResult,
  createSkippedCheck,
  PASSED,
  type Verification,
} from "../../core/verdict.ts";
import { downgradeUnsignedMatch } from "../copies.ts";
import { createInvalidEnvelopeError, type DecodedEnvelope, decodeEnvelope, isInTotoPayloadType } from "./dsse.ts";
import { type ContentRootAlg, getVerificationAlgorithm, LEGACY, type Statement, validateInTotoType } from "./format.ts";
import { StatementPayload } from "./payload.ts";
import { computePayloadRoot } from "./root.ts";
import { checkSignatures, type SignatureSettings } from "./signatures.ts";
import type { Subject } from "./subject-files.ts";
import { checkSubjects, extractSubjects, type SubjectSources } from "./subjects.ts";

type CheckName = "format" | "signature" | "trust" | "algorithm" | "canonical" | "predicate_type" | "subject";

export interface StatementVerification extends Verification<CheckName> {
  kind: "statement";
  /** SHA-256 of the transmitted payload, in hex. */
  root?: string;
  /** Null under plain DSSE, which has no canonical form. */
  contentRootAlg?: ContentRootAlg | null | undefined;
  /** The digest of the SPKI of the trusted key whose signature is valid. */
  signer?: Digest | undefined;
  /** That key's owner, if its JWK names one. */
  issuer?: string | undefined;
  /** The subjects that have a digest. */
  subjects?: Subject[] | undefined;
  /** The parsed payload. Trust it only if the verdict is `verified`. */
  statement?: Statement | undefined;
}

export interface StatementSettings extends SignatureSettings {
  allowLegacy: boolean;
  predicateType: string | undefined;
  plainDsse: boolean;
  /** If false, `statement` holds only the members that verification reads. */
  keepsStatement: boolean;
  signal?: AbortSignal | undefined;
}

const LIMITATIONS = {
  bundle: "The bundle's certificates and transparency log entries were not checked.",
  declaredLegacy: `The content root is under ${LEGACY}, which is Python's json.dumps and not RFC 8785.`,
  undeclared: `The Statement declares no contentRootAlg, so it was read under ${LEGACY} and not RFC 8785.`,
  scopedKey:
    "The key is limited to a period or to some agents. A Statement has no time or agent, so that was not checked.",
  predicate: "The predicate's own rules, such as a retraction, were not evaluated.",
};

interface PayloadResult {
  checks: StatementVerification["checks"];
  limitations: string[];
  statement?: Statement | undefined;
  contentRootAlg?: ContentRootAlg | null;
}

function checkCanonicalForm(
  payload: StatementPayload,
  statement: Statement,
  settings: StatementSettings,
): PayloadResult {
  const contentRootAlg = getVerificationAlgorithm(statement, settings.plainDsse);
  const isDeclared = statement.contentRootAlg !== undefined;
  const limitations: string[] = [];
  let algorithm = PASSED;
  let canonical = contentRootAlg
    ? payload.checkCanonical(contentRootAlg)
    : createSkippedCheck("plain-dsse", "plain DSSE asks for no canonical form");
  if (contentRootAlg === LEGACY) {
    limitations.push(isDeclared ? LIMITATIONS.declaredLegacy : LIMITATIONS.undeclared);
    if (!settings.allowLegacy)
      algorithm = createFailedCheck("legacy-refused", `the Statement is under ${LEGACY}, which was not allowed`);
    if (!isDeclared && canonical.status === "failed")
      canonical = { ...canonical, remedy: { option: "plainDsse", value: true } };
  }
  if (!contentRootAlg) payload.assertNoByteOrderMark();
  return { checks: { algorithm, canonical }, limitations, statement, contentRootAlg };
}

function checkPayload(bytes: Uint8Array, settings: StatementSettings): PayloadResult {
  let statement: Statement | undefined;
  try {
    const payload = new StatementPayload(bytes, settings.engine);
    statement = payload.parseStatement(settings.keepsStatement ? "all" : "projected");
    validateInTotoType(statement);
    return checkCanonicalForm(payload, statement, settings);
  } catch (error) {
    const { code, message } = expectReceiptHashError(error);
    if (code === "out-of-memory") throw error;
    if (code === "unknown-algorithm")
      return { checks: { algorithm: createFailedCheck(code, message) }, limitations: [], statement };
    return { checks: { format: createFailedCheck(code, `the payload is no Statement: ${message}`) }, limitations: [] };
  }
}

/** A payload of another type is not bad evidence, but we cannot interpret it. */
function checkForeignPayload({ payloadType }: DecodedEnvelope): PayloadResult {
  const message = `the envelope's payloadType, ${quoteText(payloadType)}, is not in-toto's, so its payload was not checked`;
  return { checks: { format: createIncompleteCheck("unsupported-record", message) }, limitations: [] };
}

/** The envelope and any buffered subject files are read before the first `await`. */
export async function verifyParsedEnvelope(
  value: unknown,
  sources: SubjectSources,
  settings: StatementSettings,
): Promise<StatementVerification> {
  let envelope: DecodedEnvelope;
  try {
    envelope = decodeEnvelope(value, settings.engine);
    if (envelope.isBundle && envelope.signatures.length > 1)
      throw createInvalidEnvelopeError("a Sigstore bundle must have exactly one signature");
    if (envelope.payloadType === "application/json" && checkPayload(envelope.payload, settings).statement)
      throw createInvalidEnvelopeError("a Statement's payloadType must be in-toto's, not application/json");
  } catch (error) {
    return { kind: "statement", ...createMalformedResult(expectReceiptHashError(error)) };
  }
  const payloadResult = isInTotoPayloadType(envelope.payloadType)
    ? checkPayload(envelope.payload, settings)
    : checkForeignPayload(envelope);
  const { limitations, statement, contentRootAlg } = payloadResult;
  const subjects = statement && extractSubjects(statement.subject);
  const root = computePayloadRoot(envelope.payload, settings.engine);
  const comparing = subjects && checkSubjects(subjects, sources, settings);
  const signing = checkSignatures(envelope, settings);
  const [subject, { signature, trust, signer, issuer, hasKeyScope }] =
    comparing instanceof Promise ? await Promise.all([comparing, signing]) : [comparing, await signing];

  const checks: StatementVerification["checks"] = Object.assign(
    trust ? { signature, trust } : { signature },
    payloadResult.checks,
  );
  const isSigned = signature.status === "passed";
  if (isSigned && checks.canonical?.status === "failed") {
    const message = `${checks.canonical.message}; its signature is valid, so these are the bytes that were signed`;
    checks.canonical = { ...checks.canonical, message };
  }
  if (statement && settings.predicateType !== undefined) {
    checks.predicate_type =
      statement.predicateType === settings.predicateType
        ? PASSED
        : createFailedCheck("predicate-type-differs", `the predicateType is ${quoteText(statement.predicateType)}`);
  }
  if (subject) checks.subject = downgradeUnsignedMatch(subject, isSigned);
  if (envelope.isBundle) limitations.push(LIMITATIONS.bundle);
  if (hasKeyScope) limitations.push(LIMITATIONS.scopedKey);
  if (statement) limitations.push(LIMITATIONS.predicate);
  const verdict = computeVerdict(checks);
  return { kind: "statement", verdict, root, contentRootAlg, signer, issuer, subjects, checks, limitations, statement };
}
