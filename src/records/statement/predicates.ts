// Signs the three predicate types that proofbundle exports.
import { isObject } from "../../hash/json/values.ts";
import { createInvalidStatementError, PREDICATE_TYPES, type ResourceDescriptor, STATEMENT_TYPES } from "./format.ts";
import { type SignedStatement, type SignStatementOptions, signStatement } from "./sign.ts";

export interface Claim<Predicate> {
  subject: ResourceDescriptor[];
  predicate: Predicate;
}

export interface EvalResultPredicate {
  verifier: { id: string };
  evaluatedAt: string;
  suite: { name: string; version: string };
  claims: { metric: string; comparator: string; threshold: string; passed: boolean }[];
  sampleSize: number;
  /** Salted commitments to the model and the dataset. */
  commitments: Record<string, { alg: string; value: string; salted: boolean }>;
  assuranceLevel: string;
  subjectProfile: string;
  [member: string]: unknown;
}

export interface TestResultPredicate {
  result: "PASSED" | "WARNED" | "FAILED";
  configuration: ResourceDescriptor[];
  url?: string;
  passedTests?: string[];
  warnedTests?: string[];
  failedTests?: string[];
  [member: string]: unknown;
}

/** A Simple Verification Result. */
export interface SvrPredicate {
  verifier: { id: string; [member: string]: unknown };
  timeCreated: string;
  properties: string[];
  [member: string]: unknown;
}

const MEMBER_TYPES = {
  "a string": (value: unknown) => typeof value === "string" && value !== "",
  "a boolean": (value: unknown) => typeof value === "boolean",
  "a non-negative integer": (value: unknown) => Number.isInteger(value) && (value as number) >= 0,
  "an object": isObject,
  "a non-empty array": (value: unknown) => Array.isArray(value) && value.length > 0,
};

function requireMember(value: unknown, path: string, type: keyof typeof MEMBER_TYPES): void {
  if (!MEMBER_TYPES[type](value))
    throw createInvalidStatementError(`an eval-result needs predicate.${path}, as ${type}`);
}

/** proofbundle's verifier requires these members. Our own verifier does not evaluate predicates. */
function validateEvalResult(predicate: Partial<EvalResultPredicate> | undefined): void {
  const { verifier, evaluatedAt, suite, claims, sampleSize, commitments, assuranceLevel, subjectProfile } =
    predicate ?? {};
  const strings = {
    "verifier.id": verifier?.id,
    evaluatedAt,
    "suite.name": suite?.name,
    "suite.version": suite?.version,
    assuranceLevel,
    subjectProfile,
  };
  for (const [path, value] of Object.entries(strings)) requireMember(value, path, "a string");
  requireMember(sampleSize, "sampleSize", "a non-negative integer");
  requireMember(commitments, "commitments", "an object");
  requireMember(claims, "claims", "a non-empty array");
  for (const [index, claim] of claims?.entries() ?? []) {
    for (const name of ["metric", "comparator", "threshold"] as const)
      requireMember(claim?.[name], `claims[${index}].${name}`, "a string");
    requireMember(claim.passed, `claims[${index}].passed`, "a boolean");
  }
}

async function signClaim(
  predicateType: string,
  claim: Claim<object>,
  options: SignStatementOptions,
): Promise<SignedStatement> {
  const { subject, predicate } = claim ?? {};
  if (!isObject(predicate)) throw createInvalidStatementError("the claim needs predicate, as an object");
  return signStatement({ _type: STATEMENT_TYPES[0], subject, predicateType, predicate }, options);
}

export async function signEvalResult(
  claim: Claim<EvalResultPredicate>,
  options: SignStatementOptions,
): Promise<SignedStatement> {
  validateEvalResult(claim?.predicate);
  return signClaim(PREDICATE_TYPES.evalResult, claim, options);
}

export function signTestResult(
  claim: Claim<TestResultPredicate>,
  options: SignStatementOptions,
): Promise<SignedStatement> {
  return signClaim(PREDICATE_TYPES.testResult, claim, options);
}

export function signSvr(claim: Claim<SvrPredicate>, options: SignStatementOptions): Promise<SignedStatement> {
  return signClaim(PREDICATE_TYPES.svr, claim, options);
}
