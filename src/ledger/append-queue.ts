import type { ReceiptBody } from "../records/receipt/body.ts";
import type { Receipt } from "../records/receipt/format.ts";
import type { StoredEntry } from "./store.ts";

/** If the store has `id`, the append is not stored, and has the result of `onUsed`. */
export interface IdGuard {
  id: string;
  onUsed(stored: StoredEntry): Promise<Receipt>;
}

export interface Append {
  body: ReceiptBody;
  guards: IdGuard[];
  isAbortable: boolean;
  resolve(receipt: Receipt | Promise<Receipt>): void;
  reject(error: unknown): void;
  arrivalIndex: number;
  /** Its neighbours, while it is in an `AppendQueue`. */
  previous: Append | undefined;
  next: Append | undefined;
}

/** The appends of one chain that are not linked yet. A circular list, so that an abort takes constant time. */
export class AppendQueue {
  private readonly sentinel = {} as Append;

  constructor() {
    this.sentinel.previous = this.sentinel.next = this.sentinel;
  }

  get first(): Append | undefined {
    return this.sentinel.next === this.sentinel ? undefined : this.sentinel.next;
  }

  /** Inserts `append` before `next`, or else at the end. */
  insert(append: Append, next = this.sentinel): void {
    append.previous = next.previous;
    append.next = next;
    (next.previous as Append).next = next.previous = append;
  }

  remove(append: Append): void {
    (append.previous as Append).next = append.next;
    (append.next as Append).previous = append.previous;
    append.previous = append.next = undefined;
  }

  /** Returns the first `maxCount` appends. */
  peek(maxCount = Infinity): Append[] {
    const appends: Append[] = [];
    for (let append = this.sentinel.next; append && append !== this.sentinel; append = append.next)
      if (appends.push(append) === maxCount) break;
    return appends;
  }

  /** Puts the appends that are least likely to time out first: those with no signal, then the newest. */
  sortByRemainingTime(): void {
    const getRank = ({ isAbortable, arrivalIndex }: Append): number =>
      isAbortable ? Number.MAX_SAFE_INTEGER - arrivalIndex : arrivalIndex;
    for (const append of this.peek().sort((a, b) => getRank(a) - getRank(b))) {
      this.remove(append);
      this.insert(append);
    }
  }
}
