// An unsigned receipt. In canonical order, the members that depend on the chain follow all of the issuer's members.
// So the issuer's members are serialized once, and linking or relinking the receipt only appends a short suffix.

import { encodeUtf8 } from "../../core/bytes.ts";
import type { Digest } from "../../core/digest.ts";
import { canonicalizeToString } from "../../hash/canonical.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { hash } from "../../hash/hash.ts";
import { assertParsableSize } from "../../hash/json/parse.ts";
import { createProfile } from "../../hash/profile/presets.ts";
import type { HashingProfile } from "../../hash/profile/schema.ts";
import type { IssuerMembers } from "./draft.ts";
import type { DraftSide } from "./draft-content.ts";
import { type Decision, RECEIPT_DIALECT, type Receipt } from "./format.ts";

export type HashedSide = Pick<DraftSide, "digest" | "profile">;

/** A receipt's position in its chain, and the resulting `receipt_hash`. */
export interface ChainPosition {
  previous: Digest | null;
  sequence: number;
  timestamp: string;
  hash: Digest;
}

/** An upper bound for the link, a generated timestamp and the signature. */
const MAX_SUFFIX_BYTES = 1024;
const MAX_UTF8_BYTES_PER_UNIT = 3;

let utf8Profile: HashingProfile | undefined;
let cachedClock = { time: 0, text: "" };

/** Formatting a date takes longer than hashing a kilobyte, and a busy ledger links many receipts per millisecond. */
function formatCurrentTime(): string {
  const time = Date.now();
  if (time !== cachedClock.time || !cachedClock.text) cachedClock = { time, text: new Date(time).toISOString() };
  return cachedClock.text;
}

// Templates: deriving the texts and the receipt from one object slows a ledger by 11%. No value below needs escaping.
const formatPrevious = (previous: Digest | null): string => `,"previous_hash":${previous ? `"${previous}"` : "null"}`;
const formatEnd = (timestamp: string): string =>
  `,"timestamp":"${timestamp}","type":"decision_receipt","version":"1.0"}`;

export class ReceiptBody {
  readonly members: IssuerMembers;
  /** The canonical text of the issuer's members, without the closing brace. */
  readonly prefix: string;
  private readonly engine: Engine | undefined;

  /** Takes ownership of `members`. */
  constructor(members: IssuerMembers, [input, output]: HashedSide[], engine: Engine | undefined) {
    const { agent, decision, id, metadata, model } = members;
    decision.input_hash = input.digest;
    decision.output_hash = output.digest;
    decision.input_profile = input.profile;
    decision.output_profile = output.profile;
    this.prefix = canonicalizeToString({ agent, decision, id, metadata, model }, RECEIPT_DIALECT, engine).slice(0, -1);
    this.members = members;
    this.engine = engine;
    assertParsableSize(this.prefix);
  }

  /** Returns an upper bound for the receipt's bytes. It encodes the text only if a cheaper bound exceeds `maxBytes`. */
  estimateSize(maxBytes: number): number {
    const suffixBytes = MAX_SUFFIX_BYTES + (this.members.timestamp?.length ?? 0);
    const bound = MAX_UTF8_BYTES_PER_UNIT * this.prefix.length + suffixBytes;
    return bound <= maxBytes ? bound : encodeUtf8(this.prefix).length + suffixBytes;
  }

  computeLink(previous: Digest | null, sequence: number): ChainPosition {
    const timestamp = this.members.timestamp ?? formatCurrentTime();
    const text = `${this.prefix}${formatPrevious(previous)},"sequence":${sequence}${formatEnd(timestamp)}`;
    utf8Profile ??= createProfile("binary", { encoding: "utf-8" });
    return { previous, sequence, timestamp, hash: hash(text, utf8Profile, { engine: this.engine }) };
  }

  /** The signed receipt as canonical JSON. `publicKey` and `signature` are base64. */
  serialize({ previous, sequence, timestamp, hash }: ChainPosition, publicKey: string, signature: string): string {
    const link = `${formatPrevious(previous)},"receipt_hash":"${hash}","sequence":${sequence}`;
    const seal = `,"signature":{"algorithm":"ed25519","public_key":"${publicKey}","value":"${signature}"}`;
    return this.prefix + link + seal + formatEnd(timestamp);
  }

  toReceipt({ previous, sequence, timestamp, hash }: ChainPosition, publicKey: string, signature: string): Receipt {
    const { id, agent, model, decision, metadata } = this.members;
    return {
      version: "1.0",
      id,
      type: "decision_receipt",
      sequence,
      agent,
      model,
      decision: decision as Decision,
      metadata,
      timestamp,
      previous_hash: previous,
      receipt_hash: hash,
      signature: { algorithm: "ed25519", public_key: publicKey, value: signature },
    };
  }
}
