// Erases one receipt's content. Every step is idempotent, so running it again finishes an interrupted erasure.
import type { Bucket } from "../buckets/bucket.ts";
import { hasObject, readObject } from "../buckets/objects.ts";
import { decodeUtf8, EMPTY_BYTES, encodeUtf8 } from "../core/bytes.ts";
import { createInvalidArgumentError, quoteText } from "../core/errors.ts";
import { canonicalizeToString } from "../hash/canonical.ts";
import { createReceiptId, extractIssuerMembers, type LedgerDraft } from "../records/receipt/draft.ts";
import { deriveErasureReceiptId, deriveStartReceiptId } from "../records/receipt/events.ts";
import { RECEIPT_DIALECT, type Receipt } from "../records/receipt/format.ts";
import { checkContentId, deleteContent, ERASABLE_SUFFIXES } from "./content.ts";
import { appendEvent, type LedgerContext } from "./sealer.ts";
import {
  assertStoreMethods,
  type LedgerStore,
  parseReceiptSummary,
  type StoredEntry,
  summarizeEntry,
} from "./store.ts";

export interface EraseOptions {
  /** Signed into the erasure receipt and shown to auditors, so it must hold no personal data. */
  reason: string;
  /** The agent in whose chain the erasure is recorded. By default that of the erased receipt. */
  agent?: LedgerDraft["agent"] | undefined;
  signal?: AbortSignal | undefined;
}

async function assertErasable(bucket: Bucket, id: string, stored: StoredEntry | undefined): Promise<void> {
  const decision = typeof stored === "string" ? JSON.parse(stored).decision : {};
  if (decision.started_call || decision.erased_receipt)
    throw createInvalidArgumentError(`${quoteText(id)} is a start or erasure receipt, which has no content`);
  // This also catches a wrong bucket, where an erasure would be signed and the content would stay.
  for (const suffix of [...ERASABLE_SUFFIXES, "tombstone"]) if (await hasObject(bucket, `${id}.${suffix}`)) return;
  const receiptState = stored ? "a receipt, but" : "no receipt, and";
  throw createInvalidArgumentError(`the id ${quoteText(id)} has ${receiptState} no content in ${bucket.name}`);
}

/** An existing chain is preferred, since a key may be limited to some agents and a fixed name could be another store's. */
async function findAnyAgentId(store: LedgerStore): Promise<string> {
  for await (const text of store.newest()) return parseReceiptSummary(text)?.agent as string;
  return "erasures";
}

export async function eraseContent(
  store: LedgerStore,
  ledger: LedgerContext,
  id: string,
  { reason, agent, signal }: EraseOptions,
): Promise<Receipt> {
  const { bucket, findReceipt } = ledger;
  assertStoreMethods(store, ["findReceipts"], "eraseContent");
  if (!bucket) throw createInvalidArgumentError("eraseContent needs a ledger that was opened with a content bucket");
  checkContentId(id);
  if (typeof reason !== "string" || reason.trim() === "")
    throw createInvalidArgumentError("reason must be a non-empty string");
  const tombstoneKey = `${id}.tombstone`;

  const appendErasure = async (stored: StoredEntry | undefined): Promise<Receipt> => {
    const erased = summarizeEntry(stored);
    const target = { id, receipt_hash: erased?.receiptHash ?? null };
    const agentId =
      (erased ?? summarizeEntry(await findReceipt(deriveStartReceiptId(id), signal)))?.agent ??
      (await findAnyAgentId(store));
    const append = (erasureId: string): Promise<Receipt> => {
      const decision = { type: "content_erased", reason };
      const members = extractIssuerMembers({ id: erasureId, agent: agent ?? { id: agentId }, model: {}, decision });
      members.decision.erased_receipt = target;
      // An earlier run made the erasure receipt. If that was pruned since, the tombstone is its copy.
      const adoptEarlier = async (entry: StoredEntry): Promise<Receipt> => {
        const text =
          typeof entry === "string"
            ? entry
            : decodeUtf8((await readObject(bucket, tombstoneKey, { signal })) ?? EMPTY_BYTES);
        const earlier: Receipt | undefined = parseReceiptSummary(text)?.id === erasureId ? JSON.parse(text) : undefined;
        return earlier?.decision.erased_receipt ? earlier : append(createReceiptId());
      };
      return appendEvent(ledger, members, adoptEarlier, signal);
    };
    return append(deriveErasureReceiptId(target));
  };

  const stored = await findReceipt(id, signal);
  await assertErasable(bucket, id, stored);
  let erasure = await appendErasure(stored);
  // Once that erasure is durable the id can get no receipt, but a concurrent append may just have stored one.
  const racingReceipt = stored ? undefined : await findReceipt(id, signal);
  if (racingReceipt) erasure = await appendErasure(racingReceipt);
  await bucket.put(tombstoneKey, encodeUtf8(`${canonicalizeToString(erasure, RECEIPT_DIALECT, "js")}\n`), { signal });
  await deleteContent(bucket, id, signal);
  return erasure;
}
