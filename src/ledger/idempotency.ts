// Makes an id name one receipt: orders the calls for an id, and decides whether a draft is a retry of the stored one.
import { raceWithSignal } from "../core/abort.ts";
import { quoteText, ReceiptHashError } from "../core/errors.ts";
import { canonicalizeToString } from "../hash/canonical.ts";
import { createProfile } from "../hash/profile/presets.ts";
import { computeCommitment, getDerivation } from "../hash/profile/salt.ts";
import { type IssuerMembers, SEALED_DECISION_NAMES } from "../records/receipt/draft.ts";
import {
  type DraftSide,
  hashBufferedSides,
  type SealContentSettings,
  setSideProfile,
} from "../records/receipt/draft-content.ts";
import { RECEIPT_DIALECT, type Receipt } from "../records/receipt/format.ts";
import { recordStreamSide, snapshotSide } from "./side-recorder.ts";
import { type FindReceipts, MAX_PAGE_RECEIPTS, type StoredEntry, wrapStoreError } from "./store.ts";

export type FindReceipt = (id: string, signal: AbortSignal | undefined) => Promise<StoredEntry | undefined>;

/** Combines the lookups that arrive while the store is answering the previous ones. */
export function createBatchedLookup(findReceipts: FindReceipts): FindReceipt {
  let openBatch: { ids: string[]; results: ReturnType<FindReceipts> } | undefined;
  let previous: Promise<unknown> = Promise.resolve();
  return async (id, signal) => {
    if (!openBatch || openBatch.ids.length === MAX_PAGE_RECEIPTS) {
      const ids: string[] = [];
      const results = previous.then(() => {
        if (openBatch?.ids === ids) openBatch = undefined;
        return findReceipts(ids);
      });
      previous = results.then(Boolean, Boolean);
      openBatch = { ids, results: results.catch((error) => Promise.reject(wrapStoreError(error))) };
    }
    const index = openBatch.ids.push(id) - 1;
    return (await raceWithSignal(openBatch.results, signal))[index] ?? undefined;
  };
}

/** Runs the calls for one id one at a time, so that no batch holds an id twice. */
export class IdLocks {
  /** For each id with calls in progress, a promise for the end of the last one. */
  private readonly lastCalls = new Map<string, Promise<unknown>>();

  /** The first `operation` for an id starts synchronously. */
  run(id: string, signal: AbortSignal | undefined, operation: (isRepeated: boolean) => Promise<Receipt>) {
    const previous = this.lastCalls.get(id);
    const result = previous ? raceWithSignal(previous, signal).then(() => operation(true)) : operation(false);
    const finish = (): void => void (this.lastCalls.get(id) === done && this.lastCalls.delete(id));
    const done = (previous ? previous.then(() => result) : result).then(finish, finish);
    this.lastCalls.set(id, done);
    return result;
  }
}

function createIdConflictError(id: string, difference: string): ReceiptHashError {
  return new ReceiptHashError("id-conflict", `the id ${quoteText(id)} is taken by a receipt with ${difference}`);
}

function serializeMember(members: IssuerMembers, name: keyof IssuerMembers): string {
  const sealed = name === "decision" ? SEALED_DECISION_NAMES : [];
  const value = sealed.reduce((rest, key) => ({ ...(rest as object), [key]: undefined }), members[name]);
  return canonicalizeToString(value ?? null, RECEIPT_DIALECT, "js");
}

export function parseStoredReceipt(id: string, stored: StoredEntry): Receipt {
  if (typeof stored === "string") return JSON.parse(stored);
  throw new ReceiptHashError("id-pruned", `the id ${quoteText(id)} belongs to a receipt that has been pruned`);
}

/** Returns the stored receipt if it has these `members`. */
export function matchStoredMembers(stored: StoredEntry, members: IssuerMembers): Receipt {
  const receipt = parseStoredReceipt(members.id, stored);
  for (const name of ["agent", "model", "decision", "metadata", "timestamp"] as const) {
    if (members[name] !== undefined && serializeMember(members, name) !== serializeMember(receipt, name))
      throw createIdConflictError(receipt.id, `another ${name}`);
  }
  return receipt;
}

/** Gives `side` the profile that `receipt` has for it, with the receipt's own `saltKey` if the profile commits to it. */
export function adoptStoredProfile(
  side: DraftSide,
  receipt: Receipt,
  saltKey: Uint8Array | undefined,
  settings: SealContentSettings,
): void {
  const profile = createProfile(receipt.decision[`${side.name}_profile`] ?? side.profile);
  const isOwnKey = saltKey && getDerivation(profile)?.key_commitment === computeCommitment(saltKey, settings.engine);
  setSideProfile(side, profile, receipt.id, isOwnKey ? { ...settings, key: saltKey } : settings);
  side.namesProfile = true;
}

/** Rejects unless `side`, under the stored profile, has the digest that `receipt` records. */
export async function matchStoredSide(...parameters: Parameters<typeof adoptStoredProfile>): Promise<void> {
  const [side, receipt] = parameters;
  const expected = receipt.decision[`${side.name}_hash`];
  if (side.digest !== expected && side.content !== undefined) {
    try {
      adoptStoredProfile(...parameters);
      snapshotSide(side);
      side.digest = undefined;
      await (side.isStream ? recordStreamSide(side) : hashBufferedSides([side]));
    } catch (error) {
      if (!(error instanceof ReceiptHashError) || error.code === "unreadable") throw error;
      throw createIdConflictError(receipt.id, `a profile under which this draft cannot be hashed: ${error.message}`);
    }
  }
  if (side.digest !== expected) throw createIdConflictError(receipt.id, `another ${side.name}`);
}
