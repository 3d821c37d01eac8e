// The pending appends of one agent.
//
// A receipt's hash does not cover its signature, so a receipt can be linked to one that is not signed yet. Appends are
// linked and signed speculatively, assuming that all their predecessors will be stored. If one is not, the attempts
// after it are discarded and made again. The signature of a discarded attempt never leaves this file.
import { quoteText } from "../core/errors.ts";
import type { Engine } from "../hash/engine/engines.ts";
import type { ChainPosition } from "../records/receipt/body.ts";
import { type Append, AppendQueue, type IdGuard } from "./append-queue.ts";
import type { SignMessage } from "./signing.ts";
import { createDamagedError, type StoredEntry, type StoredReceipt, summarizeEntry } from "./store.ts";
import { type VerifiedReceipt, verifyHead } from "./verify-stored.ts";

export interface ChainContext {
  sign: SignMessage;
  publicKey: string;
  engine: Engine;
  requestTransaction(chain: Chain): void;
}

/** A chain's newest stored receipt. */
interface Head extends Pick<VerifiedReceipt, "id" | "sequence" | "hash" | "text"> {
  /** Set if this ledger stored it, so that no earlier receipt has its id. Format 1 allowed repeated ids. */
  hasUniqueId?: boolean;
}

/** One speculative link and signature for an append. */
interface Attempt {
  append: Append;
  link: ChainPosition;
  isStale: boolean;
  /** The signature, or the signer's failure. */
  result: string | { error: unknown } | undefined;
}

const MAX_ATTEMPTS = 1024;
/**
 * An attempt costs one credit. An append earns this many when it arrives, and again when it settles other than by an
 * abort. So signer calls stay linear in the appends, however many attempts are discarded.
 */
const CREDITS_PER_EVENT = 2;
/**
 * When callers time out faster than the signer answers, each abort of the oldest append discards every attempt, and
 * nothing is ever stored. After this many such aborts with no commit, the queue stops being FIFO.
 */
const MAX_DISCARDING_ABORTS = 4;

export class Chain {
  readonly agent: string;
  /** Null for an empty chain, and undefined until the store has been read. */
  head: Head | null | undefined;
  arrivalCount = 0;
  private readonly queue = new AppendQueue();
  /** In chain order. The first `signedCount` can be stored, and the first `reservedCount` are being stored. */
  private readonly attempts: Attempt[] = [];
  private signedCount = 0;
  private reservedCount = 0;
  private pendingSignatureCount = 0;
  private credits = 0;
  private discardingAbortCount = 0;
  private lastText = "";
  /** Set while another writer also appends to this chain. Appends are then linked only inside a transaction. */
  private isContended = false;
  private onSignerIdle: (() => void) | undefined;
  private readonly context: ChainContext;

  constructor(agent: string, head: Head | undefined, context: ChainContext) {
    this.agent = agent;
    this.head = head;
    this.context = context;
  }

  get isIdle(): boolean {
    return this.attempts.length === 0 && !this.queue.first;
  }

  /** True if it has receipts to store, or must read its head before it can link any. */
  get needsTransaction(): boolean {
    return this.signedCount > this.reservedCount || (this.attempts.length === 0 && !this.isIdle);
  }

  add(append: Append): void {
    append.arrivalIndex = this.arrivalCount++;
    this.queue.insert(append);
    this.addCredits(1);
    this.advanceQueue();
  }

  /** Rejects an append, unless the store is writing it. */
  abort(append: Append, reason: unknown): void {
    if (!append.next) {
      const index = this.findAttemptIndex(append);
      if (index < this.reservedCount) return;
      if (this.reservedCount === 0 && index < this.attempts.length - 1) this.discardingAbortCount++;
      this.discardAttempts(index);
      // Deferred, since one signal may abort many appends.
      queueMicrotask(() => this.advanceQueue());
    }
    this.queue.remove(append);
    append.reject(reason);
  }

  /**
   * Continues from `text`, the store's newest receipt. Returns a promise if there is anything to wait for. `knownEntry`
   * is the store's entry for the id of the known head: undefined if it has none, and null if it was not looked up.
   */
  followHead(text: string | undefined, knownEntry: StoredEntry | undefined | null): Promise<void> | undefined {
    this.reservedCount = 0;
    if (this.head !== undefined && text === this.head?.text && !this.isContended) return undefined;
    return this.refreshHead(text, knownEntry).catch((error) => this.rejectAll(error));
  }

  /** Reserves signed receipts for a batch, until they exceed `capacity` characters. Returns the remaining capacity. */
  reserveSigned(capacity: number): number {
    while (this.reservedCount < this.signedCount && capacity > 0)
      capacity -= this.attempts[this.reservedCount++].append.body.prefix.length;
    return capacity;
  }

  /** The reserved appends, or with `includesLater` also the next ones, up to a bound. */
  listAppends(includesLater: boolean): Append[] {
    const linked = this.attempts.slice(0, includesLater ? undefined : this.reservedCount).map(({ append }) => append);
    return includesLater ? linked.concat(this.queue.peek(MAX_ATTEMPTS)) : linked;
  }

  /** Settles an append whose id is in use, without storing it. It may have been aborted since it was listed. */
  resolveAsUsed(append: Append, guard: IdGuard, stored: StoredEntry): void {
    const index = append.next ? -1 : this.findAttemptIndex(append);
    if (index >= 0) this.discardAttempts(index);
    if (append.next) this.dequeue(append).resolve(guard.onUsed(stored));
  }

  serializeReserved(batch: StoredReceipt[]): void {
    for (let index = 0; index < this.reservedCount; index++) {
      const { append, link, result } = this.attempts[index];
      this.lastText = append.body.serialize(link, this.context.publicKey, result as string);
      batch.push({ agent: this.agent, sequence: link.sequence, id: append.body.members.id, text: this.lastText });
    }
  }

  /** Resolves the reserved appends, which are now durable. */
  resolveReserved(): void {
    const stored = this.attempts.splice(0, this.reservedCount);
    for (const { append, link, result } of stored)
      append.resolve(append.body.toReceipt(link, this.context.publicKey, result as string));
    const newest = stored.at(-1);
    if (newest) {
      const { sequence, hash } = newest.link;
      this.head = { id: newest.append.body.members.id, sequence, hash, text: this.lastText, hasUniqueId: true };
      this.discardingAbortCount = 0;
    }
    this.signedCount -= stored.length;
    this.reservedCount = 0;
    this.addCredits(stored.length);
    this.advanceQueue();
  }

  rejectReserved(error: unknown): void {
    const appends = this.listAppends(false);
    if (appends.length > 0) this.discardAttempts(0);
    for (const append of appends) this.dequeue(append).reject(error);
    this.advanceQueue();
  }

  /** Rejects the appends whose `arrivalIndex` is below `arrivalCount`. */
  rejectAll(error: unknown, arrivalCount = Infinity): void {
    this.discardAttempts(0);
    for (const append of this.queue.peek()) if (append.arrivalIndex < arrivalCount) this.dequeue(append).reject(error);
    this.advanceQueue();
  }

  private async refreshHead(text: string | undefined, knownEntry: StoredEntry | undefined | null): Promise<void> {
    const known = this.head;
    if (text !== known?.text || known === undefined) {
      const head = text === undefined ? null : await verifyHead(text, this.context.engine);
      if (head && head.agent !== this.agent)
        throw createDamagedError(
          `the store returned a receipt of ${quoteText(head.agent)} as the newest of ${quoteText(this.agent)}`,
        );
      if (known && head?.hash !== known.hash && !isAncestor(known, head, knownEntry))
        throw createDamagedError(
          `the store has lost receipt ${known.sequence} of ${quoteText(this.agent)}, so continuing would fork the chain`,
        );
      this.head = head;
    }
    const hasMoved = known !== undefined && this.head?.hash !== known?.hash;
    if (hasMoved) this.discardAttempts(0);
    if (!hasMoved && !this.isContended) return;
    this.isContended = true;
    this.linkAppends();
    if (this.pendingSignatureCount > 0) {
      await new Promise<void>((resolve) => {
        this.onSignerIdle = resolve;
      });
    }
    this.isContended = hasMoved;
  }

  private advanceQueue(): void {
    const { attempts } = this;
    while (typeof attempts[this.signedCount]?.result === "string") this.signedCount++;
    if (this.pendingSignatureCount === 0) {
      // Only the first run of failures is final, since later attempts are made again anyway. Waiting for all results
      // lets a signer outage reject the whole run at once.
      const unsigned = attempts.slice(this.signedCount);
      this.discardAttempts(this.signedCount);
      for (const { append, result } of unsigned) {
        if (typeof result !== "object") break;
        this.dequeue(append).reject(result.error);
      }
      this.onSignerIdle?.();
      this.onSignerIdle = undefined;
    }
    if (this.discardingAbortCount >= MAX_DISCARDING_ABORTS) {
      this.discardingAbortCount = 0;
      this.queue.sortByRemainingTime();
    }
    if (this.head !== undefined && !this.isContended) this.linkAppends();
    if (this.needsTransaction) this.context.requestTransaction(this);
  }

  private linkAppends(): void {
    const { attempts, queue, context } = this;
    while (queue.first && attempts.length < MAX_ATTEMPTS && (this.credits > 0 || attempts.length === 0)) {
      const append = queue.first;
      const previous = attempts.at(-1)?.link ?? this.head;
      const link = append.body.computeLink(previous?.hash ?? null, (previous?.sequence ?? 0) + 1);
      const attempt: Attempt = { append, link, isStale: false, result: undefined };
      queue.remove(append);
      attempts.push(attempt);
      this.credits = Math.max(this.credits - 1, 0);
      this.pendingSignatureCount++;
      context.sign(link.hash, attempt).then(
        (signature) => this.settleAttempt(attempt, signature),
        (error) => this.settleAttempt(attempt, { error }),
      );
    }
  }

  private settleAttempt(attempt: Attempt, result: Attempt["result"]): void {
    if (attempt.isStale) return;
    attempt.result = result;
    this.pendingSignatureCount--;
    this.advanceQueue();
  }

  /** Returns the appends of the attempts from `startIndex` on to the front of the queue. */
  private discardAttempts(startIndex: number): void {
    while (this.attempts.length > startIndex) {
      const attempt = this.attempts.pop() as Attempt;
      attempt.isStale = true;
      if (attempt.result === undefined) this.pendingSignatureCount--;
      this.queue.insert(attempt.append, this.queue.first);
    }
    this.signedCount = Math.min(this.signedCount, startIndex);
    this.reservedCount = Math.min(this.reservedCount, startIndex);
  }

  private findAttemptIndex(append: Append): number {
    return this.attempts.findIndex((attempt) => attempt.append === append);
  }

  private dequeue(append: Append): Append {
    this.queue.remove(append);
    this.addCredits(1);
    return append;
  }

  private addCredits(eventCount: number): void {
    this.credits = Math.min(this.credits + CREDITS_PER_EVENT * eventCount, CREDITS_PER_EVENT * MAX_ATTEMPTS);
  }
}

/** Whether `known` is still in the chain that ends in `head`. A failover can drop it, and other writers continue. */
function isAncestor(known: Head, head: VerifiedReceipt | null, knownEntry: StoredEntry | undefined | null): boolean {
  if (!head || head.sequence <= known.sequence) return false;
  if (head.sequence === known.sequence + 1) return head.previous === known.hash;
  if (!knownEntry) return knownEntry === null;
  return (summarizeEntry(knownEntry)?.receiptHash ?? known.hash) === known.hash || !known.hasUniqueId;
}
