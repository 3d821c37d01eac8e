// Verifies a proof: its receipt and content, the receipt's inclusion in a signed checkpoint, and that checkpoint's time.
import { areBytesEqual } from "../../core/bytes.ts";
import { formatNumber } from "../../core/display.ts";
import { expectReceiptHashError, quoteText, ReceiptHashError } from "../../core/errors.ts";
import {
  type Check,
  computeVerdict,
  createFailedCheck,
  createIncompleteCheck,
  createMalformedResult,
  createSkippedCheck,
  PASSED,
} from "../../core/verdict.ts";
import { encodeBase64, tryDecodeBase64 } from "../../hash/engine/base64.ts";
import { type Checkpoint, parseCheckpoint } from "../../log/checkpoint.ts";
import { verifyInclusion } from "../../log/merkle-proofs.ts";
import { hashLeaves } from "../../log/node-hashes.ts";
import { parseTlogProof, type TlogProof } from "../../log/tlog-proof.ts";
import type { VerificationRules } from "../options.ts";
import type { InlineContent, ReceiptContentResolver } from "../receipt/content-check.ts";
import { SIDES } from "../receipt/format.ts";
import { type ReceiptResult, type ReceiptSettings, verifyParsedReceipt } from "../receipt/verify.ts";
import { checkCheckpointSigner } from "./checkpoint-signer.ts";
import { PROOF_VERSION } from "./format.ts";
import { loadTimestampVerifier } from "./trusted-time.ts";

/** Where a proof places its receipt. Rely on it only if the `inclusion` check passed. */
export interface Inclusion {
  origin: string;
  treeSize: number;
  /** In base64. */
  rootHash: string;
  leafIndex: number;
  /** Whether the proof's checkpoint is one of the given heads. */
  isPublished: boolean;
}

export interface ProofDetails {
  inclusion?: Inclusion | undefined;
  /** In RFC 3339: the earliest time at which a trusted authority shows the receipt to have existed. */
  trustedTimestamp?: string | undefined;
}

export type ProofSettings = ReceiptSettings & Pick<VerificationRules, "checkpoints" | "tsaRootCertificates">;

const BASE64_MEMBERS = ["timestampResponse", "input", "output", "saltKey"] as const;
const MEMBERS: string[] = ["format", "version", "receipt", "tlogProof", ...BASE64_MEMBERS];

type ParsedProof = TlogProof & Partial<Record<(typeof BASE64_MEMBERS)[number], Uint8Array>>;

function parseProof(proof: Record<string, unknown>): ParsedProof {
  const createError = (name: string, expected: string): ReceiptHashError =>
    new ReceiptHashError("invalid-proof", `the proof's ${name} must be ${expected}`);
  if (proof.version !== PROOF_VERSION) throw createError("version", String(PROOF_VERSION));
  if (typeof proof.tlogProof !== "string") throw createError("tlogProof", "a string");
  const parsed: ParsedProof = parseTlogProof(proof.tlogProof);
  for (const name of BASE64_MEMBERS.filter((member) => proof[member] !== undefined)) {
    const bytes = tryDecodeBase64(proof[name]);
    if (!bytes) throw createError(name, "base64");
    parsed[name] = bytes;
  }
  return parsed;
}

/** Returns undefined if no head was given. */
function compareWithHeads(checkpoint: Checkpoint, notes: readonly string[] | undefined): Check | undefined {
  if (!notes) return undefined;
  const { origin, treeSize, rootHash } = checkpoint;
  const heads = notes.map(parseCheckpoint).filter((head) => head.origin === origin);
  const headsOfSameSize = heads.filter((head) => head.treeSize === treeSize);
  if (heads.length === 0)
    return createFailedCheck(
      "root-hash-mismatch",
      `the proof is of the log ${quoteText(origin)}, and no given checkpoint is`,
    );
  if (headsOfSameSize.some((head) => !areBytesEqual(head.rootHash, rootHash))) {
    const message = `the proof's checkpoint and the given one both have size ${formatNumber(treeSize)}, but their root hashes differ`;
    return createFailedCheck("root-hash-mismatch", message);
  }
  if (headsOfSameSize.length > 0) return PASSED;
  const givenSize = formatNumber(Math.max(...heads.map((head) => head.treeSize)));
  return createIncompleteCheck(
    "checkpoint-size-differs",
    `the proof is at size ${formatNumber(treeSize)}, and the given checkpoint has size ${givenSize}: ask the issuer for a proof at that checkpoint`,
  );
}

/** Returns the `timestamp` check, and the token's time if it passed. */
async function checkTimestamp(
  { timestampResponse, checkpoint }: ParsedProof,
  rootCertificates: readonly string[] | undefined,
): Promise<[Check, trustedTimestamp?: string]> {
  if (!timestampResponse) return [createSkippedCheck("no-timestamp", "the proof has no timestamp")];
  if (!rootCertificates)
    return [createSkippedCheck("no-tsa-root", "no root certificate of a time-stamping authority was given")];
  const verifyTimestamp = await loadTimestampVerifier(rootCertificates);
  const result = await verifyTimestamp(timestampResponse, checkpoint.text);
  if (typeof result === "number") return [PASSED, new Date(result).toISOString()];
  const createCheck = result.code === "timestamp-invalid" ? createFailedCheck : createIncompleteCheck;
  return [createCheck(result.code, result.message)];
}

export async function verifyProof(
  value: Record<string, unknown>,
  resolver: ReceiptContentResolver,
  settings: ProofSettings,
): Promise<ReceiptResult> {
  if (typeof value.version === "number" && value.version > PROOF_VERSION) {
    const message = `the proof has version ${value.version}, so a later release wrote it`;
    return {
      kind: "receipt",
      verdict: "incomplete",
      checks: { format: createIncompleteCheck("invalid-proof", message) },
      limitations: [],
    };
  }
  let proof: ParsedProof;
  try {
    proof = parseProof(value);
  } catch (error) {
    return {
      kind: "receipt",
      ...createMalformedResult({ code: "invalid-proof", message: expectReceiptHashError(error).message }),
    };
  }
  const { checkpoint, index, hashes, saltKey } = proof;
  const inline: InlineContent = {};
  for (const side of SIDES) {
    const bytes = proof[side];
    if (bytes) inline[side] = { name: "the proof's copy", open: () => bytes };
  }
  const result = await verifyParsedReceipt(
    { members: value.receipt, ...(settings.hints && { parseAllMembers: () => Object(value.receipt) }) },
    inline,
    saltKey
      ? { findSide: (receipt, side) => resolver.findSide?.(receipt, side), findSaltKeys: async () => [saltKey] }
      : resolver,
    settings,
  );
  const { link, checks } = result;
  if (!link) return result;

  const unknownMember = Object.keys(value).find((name) => !MEMBERS.includes(name));
  if (unknownMember !== undefined)
    checks.format = createIncompleteCheck(
      "invalid-proof",
      `the proof's member ${quoteText(unknownMember)} is unknown, and was not checked`,
    );
  // The hash that the receipt has now: an edited receipt is not in the log, whatever it claims.
  const leafHash = hashLeaves([link.actualHash], settings.engine);
  const isIncluded = verifyInclusion(leafHash, index, hashes, checkpoint, settings.engine);
  const signer = await checkCheckpointSigner(
    checkpoint,
    await settings.trust,
    checks.trust?.status === "passed" ? result.issuer : null,
    settings.engine,
  );
  const heads = compareWithHeads(checkpoint, settings.checkpoints);
  const inclusionChecks = [
    isIncluded
      ? PASSED
      : createFailedCheck("root-hash-mismatch", `the receipt is not at index ${index} of the checkpoint's tree`),
    signer,
    heads ?? PASSED,
  ];
  const findByStatus = (status: Check["status"]): Check | undefined =>
    inclusionChecks.find((check) => check.status === status);
  checks.inclusion = findByStatus("failed") ?? findByStatus("incomplete") ?? PASSED;
  const [timestamp, trustedTimestamp] = await checkTimestamp(proof, settings.tsaRootCertificates);
  checks.timestamp = timestamp;

  const { origin, treeSize, rootHash } = checkpoint;
  const isPublished = isIncluded && heads === PASSED;
  result.inclusion = { origin, treeSize, rootHash: encodeBase64(rootHash), leafIndex: index, isPublished };
  if (isIncluded && trustedTimestamp) result.trustedTimestamp = trustedTimestamp;
  result.verdict = computeVerdict(checks);
  return result;
}
