// The in-toto Statement, and the algorithm of its content root.
import { formatChoices, quoteText, ReceiptHashError } from "../../core/errors.ts";
import type { Dialect } from "../../hash/json/dialects.ts";
import { isObject } from "../../hash/json/values.ts";

export interface ResourceDescriptor {
  name?: string;
  uri?: string;
  digest?: Record<string, string>;
  [member: string]: unknown;
}

export interface Statement<Predicate = Record<string, unknown>> {
  _type: string;
  subject: ResourceDescriptor[];
  predicateType: string;
  predicate?: Predicate | null;
  contentRootAlg?: ContentRootAlg;
  [member: string]: unknown;
}

export const JCS = "jcs-sha256-v1";
export const LEGACY = "legacy-sortkeys-json-v0";
export type ContentRootAlg = typeof JCS | typeof LEGACY;

export const PREDICATE_TYPES = {
  evalResult: "https://b7n0de.com/attestation/eval-result/v0.1",
  testResult: "https://in-toto.io/attestation/test-result/v0.1",
  svr: "https://in-toto.io/attestation/svr/v0.1",
} as const;

/** The predicate types whose specification requires JCS, so that their Statements declare no algorithm. */
const JCS_PREDICATES =
  /^https:\/\/b7n0de\.com\/proofbundle\/predicates\/(?:(?:decision-receipt|action-outcome|relation-statement|run-ledger|trust-pack|verification-summary)\/v0\.1|agent-review\/v0\.[123])$/;

/** The predicates whose own standards have no content root. proofbundle gives one to in-toto's test-result and svr. */
const PLAIN_PREDICATES =
  /^https:\/\/(?:slsa\.dev|spdx\.dev|cyclonedx\.org|openvex\.dev|cosign\.sigstore\.dev|sigstore\.dev|docs\.pypi\.org|witness\.dev|witness\.testifysec\.com|model_signing|github\.com\/npm\/attestation|in-toto\.io(?!\/attestation\/(?:test-result|svr)(?:\/|$)))(?:\/|$)/;

export const STATEMENT_TYPES = ["https://in-toto.io/Statement/v1", "https://in-toto.io/Statement/v0.1"];

export function createInvalidStatementError(reason: string): ReceiptHashError {
  return new ReceiptHashError("invalid-statement", reason);
}

export function validateStatement(value: unknown): asserts value is Statement {
  if (!isObject(value)) throw createInvalidStatementError("a Statement must be a JSON object");
  const requireMember = (isValid: boolean, name: string, type: string): void => {
    if (!isValid)
      throw createInvalidStatementError(`a Statement needs ${name}, as ${type}; a bare predicate has no content root`);
  };
  requireMember(typeof value._type === "string", "_type", "a string");
  requireMember(Array.isArray(value.subject), "subject", "an array");
  requireMember(typeof value.predicateType === "string", "predicateType", "a string");
  if (!isObject(value.predicate ?? {})) throw createInvalidStatementError("a Statement's predicate must be an object");
}

export function validateInTotoType({ _type }: Statement): void {
  if (!STATEMENT_TYPES.includes(_type))
    throw createInvalidStatementError(
      `a Statement's _type must be ${formatChoices(STATEMENT_TYPES)}, not ${quoteText(_type)}`,
    );
}

export function validateRootAlgorithm(algorithm: unknown): ContentRootAlg | undefined {
  if (algorithm === undefined || algorithm === JCS || algorithm === LEGACY) return algorithm;
  const actual =
    typeof algorithm === "string" ? quoteText(algorithm) : algorithm === null ? "null" : `a ${typeof algorithm}`;
  throw new ReceiptHashError("unknown-algorithm", `contentRootAlg must be "${JCS}" or "${LEGACY}", not ${actual}`);
}

/** The declared algorithm, or else the default for the predicate type. */
export function getRootAlgorithm(statement: Statement): ContentRootAlg {
  return (
    validateRootAlgorithm(statement.contentRootAlg) ?? (JCS_PREDICATES.test(statement.predicateType) ? JCS : LEGACY)
  );
}

/** The one algorithm that a verifier reads a Statement under, or null for plain DSSE. */
export function getVerificationAlgorithm(statement: Statement, plainDsse: boolean): ContentRootAlg | null {
  const algorithm = getRootAlgorithm(statement);
  const isAssumed = algorithm === LEGACY && statement.contentRootAlg === undefined;
  return isAssumed && (plainDsse || PLAIN_PREDICATES.test(statement.predicateType)) ? null : algorithm;
}

export function getRootDialect(algorithm: ContentRootAlg): Dialect {
  return algorithm === JCS ? "rfc-8785-jcs" : LEGACY;
}
