// The store operations behind archiving: pruning archived receipts, and importing them again.
import { quoteText } from "../core/errors.ts";
import { parseTimestamp } from "../core/time.ts";
import {
  createDamagedError,
  type LedgerStore,
  parseReceiptSummary,
  type ReceiptSummary,
  type StoredReceipt,
  type StoreWith,
} from "./store.ts";

/** Stored order is close to time order, so the scan ends after this many consecutive receipts that are too recent. */
export const MAX_RECENT_RUN = 10_000;

export interface PruneOptions {
  /** From `readPages`. No receipt after it is pruned. */
  cursor: string;
  before: Date;
  /** Excludes receipts up to `cursor` that the archive lacks, such as those of a skipped chain. */
  isArchived?: ((receipt: ReceiptSummary) => boolean) | undefined;
}

/** Prunes a prefix of each chain, so that what remains has no gap. Resolves to the number of receipts pruned. */
export function pruneStore(store: StoreWith<"pruneReceipts">, options: PruneOptions): Promise<number> {
  const { cursor, before, isArchived = () => true } = options;
  const keptAgents = new Set<string>();
  let recentCount = 0;
  return store.pruneReceipts(cursor, (receipt) => {
    const isOld = parseTimestamp(receipt.timestamp) < before.getTime();
    recentCount = isOld ? 0 : recentCount + 1;
    if (isOld && !keptAgents.has(receipt.agent) && isArchived(receipt)) return "prune";
    keptAgents.add(receipt.agent);
    return recentCount < MAX_RECENT_RUN ? "keep" : "stop";
  });
}

function expectSummary(text: string): ReceiptSummary {
  const summary = parseReceiptSummary(text);
  if (summary) return summary;
  throw createDamagedError(`expected a receipt with an id and an agent.id, not ${quoteText(text)}`);
}

/**
 * Stores those of `texts` that are past the end of their chains, in one transaction, and resolves to their count.
 * `texts` is one page of an archive, in log order. A chain that differs from the store's is `ledger-damaged`.
 */
export async function importReceipts(store: LedgerStore, texts: string[]): Promise<number> {
  const receipts = texts.map(expectSummary);
  const agents = [...new Set(receipts.map(({ agent }) => agent))];
  let rows: StoredReceipt[] = [];
  await store.append(agents, async (newest, findReceipts) => {
    const heads = new Map(agents.map((agent, index) => [agent, newest[index] ? expectSummary(newest[index]) : null]));
    const found = await findReceipts?.(receipts.map(({ id }) => id));
    const usedIds = new Set(receipts.filter((_, index) => found?.[index]).map(({ id }) => id));
    rows = [];
    for (const [index, receipt] of receipts.entries()) {
      const { agent, sequence, id } = receipt;
      const head = heads.get(agent);
      if (head && sequence < head.sequence) continue;
      const isStored = sequence === head?.sequence;
      if (head && head.receiptHash !== (isStored ? receipt.receiptHash : receipt.previousHash))
        throw createDamagedError(
          `the store's chain of agent ${quoteText(agent)} differs from the archive's at sequence ${head.sequence}`,
        );
      if (isStored) continue;
      rows.push({ agent, sequence, id: usedIds.has(id) ? undefined : id, text: texts[index] });
      usedIds.add(id);
      heads.set(agent, receipt);
    }
    return rows;
  });
  return rows.length;
}
