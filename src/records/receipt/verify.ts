// The checks of one receipt.

import type { Digest } from "../../core/digest.ts";
import { catchValidationError, expectReceiptHashError } from "../../core/errors.ts";
import { parseTimestamp } from "../../core/time.ts";
import {
  type Check,
  computeVerdict,
  createFailedCheck,
  createIncompleteCheck,
  createMalformedResult,
  PASSED,
  type Verification,
} from "../../core/verdict.ts";
import { tryDecodeBase64 } from "../../hash/engine/base64.ts";
import { isObject } from "../../hash/json/values.ts";
import { createInvalidKeyError } from "../../keys/algorithms.ts";
import { parseEd25519Key, parseSingleKey } from "../../keys/import-key.ts";
import { addToKeyCache, type PublicKey } from "../../keys/public-key.ts";
import type { KeyRing, TrustDecision } from "../../keys/trust/trust.ts";
import { downgradeUnsignedMatch } from "../copies.ts";
import type { ProofDetails } from "../proof/verify.ts";
import {
  ContentChecker,
  type ContentCheckSettings,
  getRecordedProfile,
  type InlineContent,
  type ReceiptContentResolver,
} from "./content-check.ts";
import {
  computeReceiptHash,
  createInvalidReceiptError,
  encodeSignedMessage,
  isChainStart,
  type ReceiptProjection,
  SIGNED_MESSAGES,
  type Side,
  type SignedMessage,
  validateReceiptProjection,
} from "./format.ts";
import { explainChangedReceipt } from "./hints.ts";

/** A receipt's position in its chain. */
export interface ReceiptLink {
  /** Whether its hash and signature are valid. If not, the other properties are unverified claims. */
  holds: boolean;
  hash: Digest;
  /** The digest of its actual members. */
  actualHash: Digest;
  /** Null at a chain's start. */
  previous: Digest | null;
  sequence: number | undefined;
  /** Its timestamp in milliseconds, or NaN. */
  time: number;
}

export interface ReceiptVerification
  extends Verification<
      "format" | "receipt_hash" | "signature" | "trust" | Side | "inclusion" | "timestamp" | "required"
    >,
    ProofDetails {
  kind: "receipt";
  id?: string | undefined;
  /** The agent's id. */
  agent?: string | undefined;
  timestamp?: string | undefined;
  /** The digest of the SPKI of the key whose signature is valid, trusted or not. */
  signer?: Digest | undefined;
  /** That key's owner, if its JWK names one. */
  issuer?: string | undefined;
  link?: ReceiptLink | undefined;
}

export interface ReceiptResult extends ReceiptVerification {
  /** Above zero if verifying again with `hints` could explain a failure: the bytes that it would search. */
  hintBytes?: number;
  decision?: ReceiptProjection["decision"];
}

export interface ReceiptSettings extends ContentCheckSettings {
  trust: KeyRing | Promise<KeyRing>;
  signedMessage: SignedMessage;
}

/** `members` is the whole receipt, or its projection if `actualHash` is set. */
export interface ParsedReceipt {
  members: unknown;
  actualHash?: Digest | undefined;
  /** If set, a receipt that does not match its hash gets a hint. */
  parseAllMembers?: () => Record<string, unknown>;
}

const NO_PROFILE_LIMITATIONS = /* @__PURE__ */ Object.freeze([
  "Content re-verification of `input_hash` / `output_hash` is not possible: no `input_profile` / `output_profile` recorded. Cryptographic integrity of the receipt itself is unaffected.",
]);
const NO_LIMITATIONS: readonly string[] = /* @__PURE__ */ Object.freeze([]);
const ASSUMED_PROFILE_LIMITATION =
  "The content was checked under a profile that the verifier assumed. The issuer did not sign that profile.";
const NO_SIGNER: TrustDecision = {
  check: /* @__PURE__ */ createIncompleteCheck("no-signer", "the receipt has no usable key to compare"),
};

const keysByText = /* @__PURE__ */ new Map<string, PublicKey>();
const MAX_KEY_TEXT_LENGTH = 4096;

const getString = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

function parseEmbeddedKey({ algorithm, public_key: text }: ReceiptProjection["signature"]): PublicKey {
  if (algorithm !== "ed25519" && getString(algorithm)?.toLowerCase() !== "ed25519")
    throw createInvalidReceiptError('the signature\'s algorithm must be "ed25519"');
  const cachedKey = keysByText.get(text as string);
  if (cachedKey) return cachedKey;
  const key = typeof text === "string" && text.length <= MAX_KEY_TEXT_LENGTH && parseEd25519Key(parseSingleKey(text));
  if (!key) throw createInvalidKeyError("the signature's public_key must be an Ed25519 key");
  return addToKeyCache(keysByText, text as string, key);
}

/** A signature over another form of the message still fails, but the check's remedy names that form. */
async function explainBadSignature(
  { verifier }: PublicKey,
  receiptHash: Digest,
  signature: Uint8Array<ArrayBuffer> | undefined,
  { signedMessage: expectedForm, engine }: ReceiptSettings,
): Promise<Check> {
  if (!signature) return createFailedCheck("signature-invalid", "the signature's value is not base64");
  for (const form of SIGNED_MESSAGES) {
    if (
      form === expectedForm ||
      !(await verifier.verify(encodeSignedMessage(receiptHash, form), signature, { engine, isSpeculative: true }))
    )
      continue;
    return createFailedCheck("signed-message-differs", `the signature is over the ${form} form of the receipt_hash`, {
      option: "signedMessage",
      value: form,
    });
  }
  return createFailedCheck(
    "signature-invalid",
    "the signature does not match the receipt_hash under the receipt's key",
  );
}

function checkReceiptHash(
  { hash, actualHash }: ReceiptLink,
  parseAllMembers: ParsedReceipt["parseAllMembers"],
  { engine }: ReceiptSettings,
): Check {
  if (actualHash === hash) return PASSED;
  const check = createFailedCheck(
    "receipt-hash-mismatch",
    `the receipt has changed: it hashes to ${actualHash}, not ${hash}`,
  );
  const hint = parseAllMembers && catchValidationError(() => explainChangedReceipt(parseAllMembers(), engine));
  return hint ? { ...check, hint } : check;
}

function createLink(receipt: ReceiptProjection, actualHash: Digest): ReceiptLink {
  const { receipt_hash: hash, previous_hash: previous, sequence, timestamp } = receipt;
  return {
    holds: false,
    hash,
    actualHash,
    previous: isChainStart(previous) ? null : (previous as Digest),
    sequence: typeof sequence === "number" ? sequence : undefined,
    time: parseTimestamp(timestamp),
  };
}

/** The receipt and any buffered content are read before the first `await`. */
export async function verifyParsedReceipt(
  { members: receipt, actualHash, parseAllMembers }: ParsedReceipt,
  inline: InlineContent | undefined,
  resolver: ReceiptContentResolver,
  settings: ReceiptSettings,
): Promise<ReceiptResult> {
  let link: ReceiptLink;
  try {
    validateReceiptProjection(receipt, actualHash);
    link = createLink(receipt, actualHash ?? computeReceiptHash(receipt, settings.engine));
  } catch (error) {
    return {
      kind: "receipt",
      id: getString(Object(receipt).id),
      ...createMalformedResult(expectReceiptHashError(error)),
    };
  }
  const { id } = receipt;
  const agent = isObject(receipt.agent) ? getString(receipt.agent.id) : undefined;
  const timestamp = getString(receipt.timestamp);
  const receipt_hash = checkReceiptHash(link, parseAllMembers, settings);
  const lacksInputProfile = getRecordedProfile(receipt, "input") === undefined;
  const lacksOutputProfile = getRecordedProfile(receipt, "output") === undefined;

  let key: PublicKey | undefined;
  let signature = PASSED;
  try {
    key = parseEmbeddedKey(receipt.signature);
  } catch (error) {
    const { code, message } = expectReceiptHashError(error);
    signature = createFailedCheck(code, message);
  }
  const value = tryDecodeBase64(receipt.signature.value, settings.engine);
  const { signedMessage } = settings;
  // Signatures that start in one microtask are verified as a batch, so this must precede any wait for content.
  const isValid = value && key?.verifier.verify(encodeSignedMessage(link.hash, signedMessage), value, settings);
  const content = new ContentChecker(receipt, inline, resolver, settings);
  let input = content.checkSide("input");
  let output = content.checkSide("output");
  if (input instanceof Promise || output instanceof Promise) [input, output] = await Promise.all([input, output]);

  if (key && !(await isValid)) signature = await explainBadSignature(key, link.hash, value, settings);
  const keyRing = settings.trust instanceof Promise ? await settings.trust : settings.trust;
  const { check: trust, issuer } = key ? keyRing.evaluateReceiptKey(key, agent, link.time) : NO_SIGNER;
  const isSigned = signature.status === "passed";
  link.holds = isSigned && receipt_hash.status === "passed";

  const checks = {
    receipt_hash,
    signature,
    trust,
    input: downgradeUnsignedMatch(input, link.holds),
    output: downgradeUnsignedMatch(output, link.holds),
  };
  let limitations = lacksInputProfile || lacksOutputProfile ? NO_PROFILE_LIMITATIONS : NO_LIMITATIONS;
  if ((lacksInputProfile && input.status === "passed") || (lacksOutputProfile && output.status === "passed"))
    limitations = [...limitations, ASSUMED_PROFILE_LIMITATION];
  return {
    kind: "receipt",
    verdict: computeVerdict(checks),
    id,
    agent,
    timestamp,
    signer: isSigned ? key?.fingerprint : undefined,
    issuer: isSigned ? issuer : undefined,
    checks,
    limitations,
    link,
    decision: receipt.decision,
    hintBytes: content.hintBytes + Number(receipt_hash.status !== "passed"),
  };
}
