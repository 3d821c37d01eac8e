// A receipt's draft, and the validation of everything in it but the content.

import type { Digest } from "../../core/digest.ts";
import { quoteText } from "../../core/errors.ts";
import { isRfc3339 } from "../../core/time.ts";
import type { AnyContent } from "../../hash/any-content.ts";
import { copyJson } from "../../hash/json/copy.ts";
import { isObject } from "../../hash/json/values.ts";
import type { ProfileLike } from "../../hash/profile/presets.ts";
import { createInvalidReceiptError, type Receipt } from "./format.ts";

/** These members and any others. An interface fits only the first form, and a literal with more only the second. */
type AtLeast<Members> = Members | (Members & Record<string, unknown>);

/** A receipt's draft, without its position in a chain. */
export interface LedgerDraft {
  agent: AtLeast<{ id: string }>;
  model: object;
  decision: AtLeast<{ type: string }>;
  metadata?: object | undefined;
  input?: AnyContent | undefined;
  output?: AnyContent | undefined;
  /** By default `text` for a string or a stream of strings, `binary` for bytes, and `json` for a value. */
  inputProfile?: ProfileLike | undefined;
  outputProfile?: ProfileLike | undefined;
  /** In place of content that was hashed already, such as by a HashingStream. Its profile must then be given. */
  inputHash?: Digest | undefined;
  outputHash?: Digest | undefined;
  /** By default random. With an id, an append can be retried safely. */
  id?: string | undefined;
  /** A Date, or text in RFC 3339. By default, the time when the receipt is linked to its chain. */
  timestamp?: string | Date | undefined;
}

// biome-ignore format: related names together
export const DRAFT_NAMES = [
  "agent", "model", "decision", "metadata", "id", "timestamp", "input", "inputProfile", "inputHash", "output",
  "outputProfile", "outputHash",
];

/** The issuer's own members of a receipt, as plain JSON that the caller can no longer change. */
export interface IssuerMembers extends Pick<Receipt, "id" | "agent" | "model" | "metadata"> {
  decision: { type: string; [member: string]: unknown };
  timestamp?: string;
}

const OBJECT_MEMBERS = ["agent", "model", "decision", "metadata"] as const;
export const SEALED_DECISION_NAMES = ["input_hash", "input_profile", "output_hash", "output_profile"];
const RESERVED_DECISION_NAMES = ["started_call", "erased_receipt"];

/**
 * 28 bits of the clock, in steps of 16 ms, and then 68 random bits. Consecutive ids share a page of a database's index,
 * which makes a Durable Object's ledger 30% faster than wholly random ids do.
 */
export function createReceiptId(): string {
  // Hosts draw UUIDs from a pool, several times faster than getRandomValues. These digits hold no version or variant.
  const uuid = crypto.randomUUID();
  return `STR-${(Date.now() >>> 4).toString(16).padStart(7, "0")}${uuid.slice(0, 5)}${uuid.slice(24)}`.toUpperCase();
}

function checkText(text: unknown, name: string): void {
  if (typeof text !== "string" || !text || !text.isWellFormed())
    throw createInvalidReceiptError(`the receipt's ${name} must be text`);
}

function checkTimestamp(timestamp: unknown): void {
  if (typeof timestamp === "string" && isRfc3339(timestamp)) return;
  const found = typeof timestamp === "string" ? `, not ${quoteText(timestamp)}` : "";
  throw createInvalidReceiptError(
    `the receipt's timestamp must be a Date, or RFC 3339 such as "2026-01-31T09:30:00Z"${found}`,
  );
}

export function extractIssuerMembers(draft: LedgerDraft): IssuerMembers {
  const { agent, model, decision, metadata = {}, id = createReceiptId(), timestamp } = draft;
  const members = copyJson({ agent, decision, id, metadata, model, timestamp }) as IssuerMembers;
  for (const name of OBJECT_MEMBERS) {
    if (!isObject(members[name])) throw createInvalidReceiptError(`the receipt's ${name} must be an object`);
  }
  checkText(members.id, "id");
  checkText(members.agent.id, "agent.id");
  checkText(members.decision.type, "decision.type");
  if (timestamp !== undefined) checkTimestamp(members.timestamp);
  const reservedName = RESERVED_DECISION_NAMES.find((name) => name in members.decision);
  if (reservedName) throw createInvalidReceiptError(`decision.${reservedName} is set only by the ledger`);
  const sealedName = SEALED_DECISION_NAMES.find((name) => name in members.decision);
  if (sealedName)
    throw createInvalidReceiptError(
      `decision.${sealedName} is set by sealing; give the content or its hash beside decision`,
    );
  return members;
}
