// The Decision Receipt: its shape, its hash, and the message that is signed.
import { hexToBytes } from "@noble/hashes/utils.js";
import { DIGEST_PREFIX_LENGTH, type Digest } from "../../core/digest.ts";
import { createInvalidArgumentError, formatChoices, ReceiptHashError } from "../../core/errors.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { hashValue } from "../../hash/hash.ts";
import { isObject } from "../../hash/json/values.ts";
import { createProfile } from "../../hash/profile/presets.ts";
import type { HashingProfile } from "../../hash/profile/schema.ts";
import type { Message } from "../../keys/verifier.ts";

export interface Agent {
  id: string;
  name?: string;
  [member: string]: unknown;
}

export interface Model {
  provider?: string;
  name?: string;
  version?: string;
  [member: string]: unknown;
}

export interface Decision {
  type: string;
  input_hash: Digest;
  output_hash: Digest;
  input_profile?: HashingProfile;
  output_profile?: HashingProfile;
  [member: string]: unknown;
}

/** The members that verification reads, typed as far as `validateReceiptProjection` guarantees. */
export interface ReceiptProjection {
  id: string;
  sequence: unknown;
  timestamp: unknown;
  agent: unknown;
  previous_hash: string | null | undefined;
  receipt_hash: Digest;
  signature: { algorithm?: unknown; public_key?: unknown; value?: unknown };
  decision: Partial<Record<`${Side}_${"hash" | "profile"}` | "started_call" | "erased_receipt", unknown>>;
}

export interface Receipt {
  version: string;
  id: string;
  type: "decision_receipt";
  sequence: number;
  agent: Agent;
  model: Model;
  decision: Decision;
  metadata: Record<string, unknown>;
  timestamp: string;
  previous_hash: Digest | null;
  receipt_hash: Digest;
  signature: { algorithm: "ed25519"; public_key: string; value: string };
  [member: string]: unknown;
}

/** The members of a standard receipt that `receipt_hash` covers, in display order. */
// biome-ignore format: one list
export const BODY_MEMBERS = [
  "version", "id", "type", "sequence", "agent", "model", "decision", "metadata", "timestamp", "previous_hash",
];
export const RECEIPT_DIALECT = "signatrust-deterministic-json-v1";

export const SIDES = ["input", "output"] as const;
export type Side = (typeof SIDES)[number];

/** Intersects two contiguous ranges, because `[0-9a-f]` compiles to a branch that random digits mispredict. */
const DIGEST = /^sha256:(?=[0-f]{64}$)[^:-`]{64}/;
const ALL_ZEROS = /^(?:sha256:)?0+$/;

export function isDigest(value: unknown): value is Digest {
  return typeof value === "string" && DIGEST.test(value);
}

export function isChainStart(previousHash: unknown): boolean {
  return (
    previousHash === null ||
    previousHash === undefined ||
    (typeof previousHash === "string" && ALL_ZEROS.test(previousHash))
  );
}

export function createInvalidReceiptError(reason: string): ReceiptHashError {
  return new ReceiptHashError("invalid-receipt", reason);
}

/** Checks the members that verifying depends on. The rest are the issuer's own, and are covered by the hash. */
export function validateReceiptProjection(value: unknown, actualHash?: Digest): asserts value is ReceiptProjection {
  if (!isObject(value)) throw createInvalidReceiptError("a receipt must be a JSON object");
  const { id, decision, signature, receipt_hash: claimedHash, previous_hash: previous } = value;
  const requireMember = (isValid: boolean, member: string, type: string): void => {
    if (!isValid) throw createInvalidReceiptError(`the receipt's ${member} must be ${type}`);
  };
  requireMember(typeof id === "string" && id !== "" && id.isWellFormed(), "id", "text");
  requireMember(isObject(decision), "decision", "an object");
  requireMember(
    (actualHash !== undefined && claimedHash === actualHash) || isDigest(claimedHash),
    "receipt_hash",
    '"sha256:" and 64 lower-case hex digits',
  );
  requireMember(
    isDigest(previous) || isChainStart(previous),
    "previous_hash",
    'null, or "sha256:" and 64 lower-case hex digits',
  );
  requireMember(isObject(signature), "signature", "an object");
}

let deterministicJson: HashingProfile | undefined;

/** `body` must have neither `receipt_hash` nor `signature`. */
export function hashReceiptBody(body: object, engine: Engine = "auto"): Digest {
  deterministicJson ??= createProfile("json", { canonicalization_profile: RECEIPT_DIALECT });
  return hashValue(body, deterministicJson, { engine });
}

/** The digest of every member but `receipt_hash` and `signature`. */
export function computeReceiptHash(receipt: object, engine?: Engine): Digest {
  return hashReceiptBody({ ...receipt, receipt_hash: undefined, signature: undefined }, engine);
}

/** The signed form of `receipt_hash`: the whole string, its hex digits, or the 32 bytes that they encode. */
export const SIGNED_MESSAGES = ["prefixed", "hex", "raw"] as const;
export type SignedMessage = (typeof SIGNED_MESSAGES)[number];

export function validateSignedMessage(form: SignedMessage = "prefixed"): SignedMessage {
  if (!SIGNED_MESSAGES.includes(form))
    throw createInvalidArgumentError(`signedMessage must be ${formatChoices(SIGNED_MESSAGES)}`);
  return form;
}

export function encodeSignedMessage(receiptHash: Digest, form: SignedMessage): Message {
  if (form === "raw") return new Uint8Array(hexToBytes(receiptHash.slice(DIGEST_PREFIX_LENGTH)));
  return form === "hex" ? receiptHash.slice(DIGEST_PREFIX_LENGTH) : receiptHash;
}
