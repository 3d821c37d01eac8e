// Takes one draft to a durable receipt: it hashes and stores the content, and resolves an id that is already in use.
import type { Bucket } from "../buckets/bucket.ts";
import { EMPTY_BYTES } from "../core/bytes.ts";
import { formatNumber } from "../core/display.ts";
import { ReceiptHashError } from "../core/errors.ts";
import { hash } from "../hash/hash.ts";
import { createProfile } from "../hash/profile/presets.ts";
import type { HashingProfile } from "../hash/profile/schema.ts";
import { extractIssuerMembers, type IssuerMembers, type LedgerDraft } from "../records/receipt/draft.ts";
import {
  assertSecretsUsed,
  type DraftSide,
  hashStreamSides,
  type SealContentSettings,
  setSideProfile,
} from "../records/receipt/draft-content.ts";
import { deriveErasureReceiptId } from "../records/receipt/events.ts";
import type { Receipt } from "../records/receipt/format.ts";
import type { IdGuard } from "./append-queue.ts";
import { ReceiptContent } from "./content.ts";
import { type FindReceipt, type IdLocks, matchStoredMembers, matchStoredSide } from "./idempotency.ts";
import type { StoredEntry } from "./store.ts";
import type { Writer } from "./writer.ts";

/** What the calls of one ledger share. */
export interface LedgerContext {
  writer: Writer;
  idLocks: IdLocks;
  bucket: Bucket | undefined;
  findReceipt: FindReceipt;
  /** Returns the profile of `side`, salted with the ledger's secret if the draft names none. */
  saltSide(side: DraftSide): HashingProfile;
}

/** Ids are Map keys, and V8 hashes a string of over 16,383 characters by its length alone. */
const MAX_ID_LENGTH = 16_000;

export class DraftSealer {
  readonly members: IssuerMembers;
  readonly sides: DraftSide[];
  readonly content: ReceiptContent | undefined;
  /** False for a generated id, which cannot be in use. */
  readonly isIdGiven: boolean;
  private readonly ledger: LedgerContext;
  private readonly settings: SealContentSettings;

  constructor(ledger: LedgerContext, draft: LedgerDraft, sides: DraftSide[], settings: SealContentSettings) {
    this.ledger = ledger;
    this.sides = sides;
    this.settings = settings;
    this.isIdGiven = draft.id !== undefined;
    this.members = extractIssuerMembers(draft);
    const { id, agent } = this.members;
    if (id.length > MAX_ID_LENGTH || agent.id.length > MAX_ID_LENGTH)
      throw new ReceiptHashError(
        "too-large",
        `id and agent.id may have ${formatNumber(MAX_ID_LENGTH)} characters each`,
      );
    this.content = ledger.bucket && new ReceiptContent(ledger.bucket, id, sides, settings);
    if (this.content) return;
    for (const side of sides) setSideProfile(side, ledger.saltSide(side), id, settings);
    assertSecretsUsed(sides, settings);
  }

  /** Call it after `hashBufferedSides`. */
  append(): Promise<Receipt> {
    const { signal } = this.settings;
    // Content is never stored for an id in use, and a stream, which is read once, must be hashed under the stored profile.
    const needsLookup = this.content || this.sides.some((side) => side.isStream);
    const seal = (isRepeated: boolean) => (needsLookup || isRepeated ? this.lookUpAndCommit() : this.commit(signal));
    return this.isIdGiven ? this.ledger.idLocks.run(this.members.id, signal, seal) : seal(false);
  }

  async findStored(): Promise<StoredEntry | undefined> {
    return this.isIdGiven ? this.ledger.findReceipt(this.members.id, this.settings.signal) : undefined;
  }

  /** Appends the receipt, whose sides are hashed and stored. */
  commit(signal: AbortSignal | undefined): Promise<Receipt> {
    const { members, content } = this;
    const guards: IdGuard[] = this.isIdGiven ? [{ id: members.id, onUsed: (stored) => this.resolveRetry(stored) }] : [];
    // An erasure that found no receipt may have come after the check for a tombstone.
    if (content) {
      const id = deriveErasureReceiptId({ id: members.id, receipt_hash: null });
      guards.push({ id, onUsed: () => content.rejectAsErased() });
    }
    return this.ledger.writer.append(members, this.sides, guards, signal);
  }

  private async lookUpAndCommit(): Promise<Receipt> {
    const stored = await this.findStored();
    if (stored) return this.resolveRetry(stored);
    await (this.content ? this.content.storeDraft(this.sides) : hashStreamSides(this.sides));
    return this.commit(this.settings.signal);
  }

  /** Returns the stored receipt if the draft equals it. */
  private async resolveRetry(stored: StoredEntry): Promise<Receipt> {
    const receipt = matchStoredMembers(stored, this.members);
    const saltKey = await this.content?.readSaltKey();
    await Promise.all(this.sides.map((side) => matchStoredSide(side, receipt, saltKey, this.settings)));
    return receipt;
  }
}

/** Appends a start or erasure receipt. If its id is in use, the result is that of `onUsed`. */
export function appendEvent(
  { writer, idLocks }: LedgerContext,
  members: IssuerMembers,
  onUsed: IdGuard["onUsed"],
  signal?: AbortSignal,
): Promise<Receipt> {
  const empty = {
    digest: hash(EMPTY_BYTES, "binary", { engine: writer.context.engine }),
    profile: createProfile("binary"),
  };
  const guards = [{ id: members.id, onUsed }];
  return idLocks.run(members.id, signal, () => writer.append(members, [empty, empty], guards, signal));
}
