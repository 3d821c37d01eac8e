// Group commit. Each transaction stores whatever was signed during the previous one, so a single append never waits
// for a batch to fill, and concurrent appends share one sync.
import { addAbortCallback } from "../core/abort.ts";
import { formatNumber } from "../core/display.ts";
import { ReceiptHashError } from "../core/errors.ts";
import { type HashedSide, ReceiptBody } from "../records/receipt/body.ts";
import type { IssuerMembers } from "../records/receipt/draft.ts";
import type { Receipt } from "../records/receipt/format.ts";
import type { Append, IdGuard } from "./append-queue.ts";
import { Chain, type ChainContext } from "./chain.ts";
import {
  type Extend,
  type FindReceipts,
  type LedgerStore,
  MAX_PAGE_BYTES,
  type StoredReceipt,
  wrapStoreError,
} from "./store.ts";
import type { VerifiedReceipt } from "./verify-stored.ts";

const MAX_RECEIPT_BYTES = 16_000_000;
const MAX_CHAINS_PER_TRANSACTION = 1024;
/** Past this many chains the idle ones are evicted, so that memory stays bounded. The store has their heads. */
const MAX_CACHED_CHAINS = 10_000;

/** Settles each listed append that has a guard id in use. Returns the chains that had one. */
async function resolveUsedIds(chains: Chain[], includesLater: boolean, findReceipts: FindReceipts): Promise<Chain[]> {
  const lookups: { chain: Chain; append: Append; guard: IdGuard }[] = [];
  for (const chain of chains)
    for (const append of chain.listAppends(includesLater))
      for (const guard of append.guards) lookups.push({ chain, append, guard });
  if (lookups.length === 0) return [];
  const affectedChains = new Set<Chain>();
  for (const [index, stored] of (await findReceipts(lookups.map(({ guard }) => guard.id))).entries()) {
    if (!stored) continue;
    const { chain, append, guard } = lookups[index];
    chain.resolveAsUsed(append, guard, stored);
    affectedChains.add(chain);
  }
  return [...affectedChains];
}

/** Brings each chain up to date with `newest`, and returns the receipts to store. */
async function prepareBatch(chains: Chain[], ...[newest, findReceipts]: Parameters<Extend>): Promise<StoredReceipt[]> {
  const movedChains = findReceipts ? chains.filter(({ head }, index) => head && head.text !== newest[index]) : [];
  const found = movedChains.length > 0 ? await findReceipts?.(movedChains.map(({ head }) => head?.id as string)) : [];
  const storedHeads = new Map(movedChains.map((chain, index) => [chain, found?.[index] ?? undefined]));
  const refreshes = chains
    .map((chain, index) =>
      chain.followHead(newest[index] ?? undefined, storedHeads.has(chain) ? storedHeads.get(chain) : null),
    )
    .filter(Boolean);
  if (refreshes.length > 0) await Promise.all(refreshes);

  let capacity = MAX_PAGE_BYTES;
  for (const chain of chains) capacity = chain.reserveSigned(capacity);
  // One retried append discards the attempts after it. Retries come in runs, so the later ones are then looked up too.
  if (findReceipts) await resolveUsedIds(await resolveUsedIds(chains, false, findReceipts), true, findReceipts);
  const batch: StoredReceipt[] = [];
  for (const chain of chains) chain.serializeReserved(batch);
  return batch;
}

export class Writer {
  /** Set while transactions are running. It never rejects. */
  running: Promise<void> | undefined;
  private readonly store: LedgerStore;
  readonly context: ChainContext;
  private readonly chains = new Map<string, Chain>();
  private readonly readyChains = new Set<Chain>();
  private evictionThreshold = MAX_CACHED_CHAINS;

  constructor(store: LedgerStore, context: Omit<ChainContext, "requestTransaction">, heads: VerifiedReceipt[]) {
    this.store = store;
    this.context = {
      ...context,
      requestTransaction: (chain) => {
        this.readyChains.add(chain);
        this.running ??= Promise.resolve().then(() => this.runTransactions());
      },
    };
    for (const head of heads) this.chains.set(head.agent, new Chain(head.agent, head, this.context));
  }

  /** Resolves to the receipt once it is durable. */
  append(members: IssuerMembers, sides: HashedSide[], guards: IdGuard[], signal?: AbortSignal): Promise<Receipt> {
    let removeAbortCallback: (() => void) | undefined;
    const receipt = new Promise<Receipt>((resolve, reject) => {
      signal?.throwIfAborted();
      const body = new ReceiptBody(members, sides, this.context.engine);
      const maxBytes = Math.min(this.store.largestReceipt ?? Infinity, MAX_RECEIPT_BYTES);
      const size = body.estimateSize(maxBytes);
      if (size > maxBytes) {
        const sizes = `${formatNumber(size)} bytes exceeds the store's largestReceipt (${formatNumber(maxBytes)})`;
        throw new ReceiptHashError("too-large", `receipt size ${sizes}`);
      }
      const chain = this.getChain(members.agent.id);
      const isAbortable = signal !== undefined;
      const append = {
        body,
        guards,
        isAbortable,
        resolve,
        reject,
        arrivalIndex: 0,
        previous: undefined,
        next: undefined,
      };
      chain.add(append);
      removeAbortCallback = signal && addAbortCallback(signal, (reason) => chain.abort(append, reason));
    });
    return removeAbortCallback ? receipt.finally(removeAbortCallback) : receipt;
  }

  private getChain(agent: string): Chain {
    let chain = this.chains.get(agent);
    if (chain) return chain;
    if (this.chains.size >= this.evictionThreshold) {
      for (const [name, { isIdle }] of this.chains) if (isIdle) this.chains.delete(name);
      this.evictionThreshold = this.chains.size + MAX_CACHED_CHAINS;
    }
    chain = new Chain(agent, undefined, this.context);
    this.chains.set(agent, chain);
    return chain;
  }

  private async runTransactions(): Promise<void> {
    while (this.readyChains.size > 0) {
      const chains: Chain[] = [];
      for (const chain of this.readyChains) {
        this.readyChains.delete(chain);
        if (chain.needsTransaction && chains.push(chain) === MAX_CHAINS_PER_TRANSACTION) break;
      }
      if (chains.length > 0) await this.runTransaction(chains);
    }
    this.running = undefined;
  }

  private async runTransaction(chains: Chain[]): Promise<void> {
    const arrivalCounts = chains.map(({ arrivalCount }) => arrivalCount);
    let batch: StoredReceipt[] | undefined;
    try {
      await this.store.append(
        chains.map(({ agent }) => agent),
        async (newest, findReceipts) => {
          batch = undefined;
          batch = await prepareBatch(chains, newest, findReceipts);
          return batch;
        },
      );
      if (!batch) throw new Error("its append method did not call extend");
    } catch (cause) {
      const error = wrapStoreError(cause);
      for (const [index, chain] of chains.entries()) {
        // A failure before there was a batch applies to every append that was waiting for this transaction.
        if (batch) chain.rejectReserved(error);
        else chain.rejectAll(error, arrivalCounts[index]);
      }
      return;
    }
    for (const chain of chains) chain.resolveReserved();
  }
}
