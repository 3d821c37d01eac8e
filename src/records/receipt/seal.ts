// Seals one receipt. The ledger seals many, from the same parts.
import { createInvalidArgumentError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { createInvalidKeyError } from "../../keys/algorithms.ts";
import type { PublicKey } from "../../keys/public-key.ts";
import { type PreparedSigner, prepareSigner, type SigningOptions } from "../../keys/signer.ts";
import { assertRecordSize, MAX_RECORD_BYTES } from "../limits.ts";
import { ReceiptBody } from "./body.ts";
import { DRAFT_NAMES, extractIssuerMembers, type LedgerDraft } from "./draft.ts";
import {
  assertSecretsUsed,
  type DraftSide,
  hashBufferedSides,
  hashStreamSides,
  resolveDraftSides,
  type SealContentSettings,
  saltSideProfile,
  setSideProfile,
} from "./draft-content.ts";
import { createInvalidReceiptError, isDigest, type Receipt } from "./format.ts";

export interface ReceiptDraft extends LedgerDraft {
  /** The receipt before this one. Without it, a chain starts. */
  previous?: (Pick<Receipt, "receipt_hash" | "sequence"> & Partial<Pick<LedgerDraft, "agent">>) | null | undefined;
  /** By default one more than that of `previous`. Needed if that is another agent's. */
  sequence?: number | undefined;
}

export interface SealOptions extends SigningOptions, SealContentSettings {}

const CHAINED_DRAFT_NAMES = /* @__PURE__ */ DRAFT_NAMES.concat("previous", "sequence");
export const SEAL_OPTION_NAMES = ["signer", "publicKey", "salt", "key", "engine", "roundIntegers", "signal"];

/** Refuses a sequence that an audit is sure to fail. */
function resolveSequence({ sequence, previous }: ReceiptDraft, agentId: string): number {
  if (previous && !isDigest(previous.receipt_hash))
    throw createInvalidReceiptError("previous must be a receipt, with its receipt_hash");
  const isSameAgent = previous?.agent?.id === agentId;
  if (sequence === undefined && previous?.agent && !isSameAgent) {
    throw createInvalidReceiptError("previous is another agent's receipt, so this agent's sequence must be given");
  }
  const next = previous ? previous.sequence + 1 : 1;
  const resolved = sequence ?? next;
  if (!Number.isSafeInteger(resolved) || resolved < 1)
    throw createInvalidReceiptError("the sequence must be a whole number from 1");
  if (resolved === next) return resolved;
  if (!previous)
    throw createInvalidReceiptError(`a chain starts at sequence 1, not ${resolved}; give previous to continue one`);
  if (isSameAgent && Number.isSafeInteger(next))
    throw createInvalidReceiptError(`the sequence after that of previous is ${next}, not ${resolved}`);
  return resolved;
}

/** The public key that receipts from this signer carry. */
export function getReceiptKey({ publicKey }: PreparedSigner): PublicKey {
  if (!publicKey) throw createInvalidArgumentError("a receipt carries the signer's public key, so give publicKey too");
  if (publicKey.algorithm !== "ed25519") throw createInvalidKeyError("receipts are signed with Ed25519");
  return publicKey;
}

/** A secret must be taken by a named profile. It then also salts a side that names none. */
function saltSides(sides: DraftSide[], id: string, options: SealOptions): void {
  assertSecretsUsed(sides, options);
  // Any other salt was derived for one side.
  const salt = sides.some(({ profile }) => profile.salt_mode === "static") ? options.salt : undefined;
  for (const side of sides) {
    const profile = side.namesProfile
      ? side.profile
      : saltSideProfile(side.profile, side.name, { key: options.key, salt });
    setSideProfile(side, profile, id, options);
  }
}

/** Hashes the input and output, records their profiles, links the chain and signs. */
export async function sealReceipt(draft: ReceiptDraft, options: SealOptions): Promise<Receipt> {
  checkPropertyNames(draft, CHAINED_DRAFT_NAMES, "a receipt's draft");
  checkPropertyNames(options, SEAL_OPTION_NAMES, "the options");
  const { engine, signal } = options;
  signal?.throwIfAborted();
  const members = extractIssuerMembers(draft);
  const sequence = resolveSequence(draft, members.agent.id);
  const previous = draft.previous?.receipt_hash ?? null;
  const sides = resolveDraftSides(draft);
  saltSides(sides, members.id, options);
  const hashing = hashBufferedSides(sides);
  const signer = await prepareSigner(options);
  const publicKey = getReceiptKey(signer).spki;
  if (sides.some(({ digest }) => !digest)) await Promise.all([hashing, hashStreamSides(sides)]);
  const body = new ReceiptBody(members, sides, engine);
  assertRecordSize(body.estimateSize(MAX_RECORD_BYTES), "the receipt");
  const link = body.computeLink(previous, sequence);
  return body.toReceipt(link, publicKey, await signer.sign(link.hash, signal));
}
