// Decides which of a store's receipts to log. A store may repeat logged receipts, and after it was restored from a
// backup it may have other receipts under their sequence numbers. The second kind must never pass for the first.
import { quoteText } from "../../core/errors.ts";
import type { RejectedReceipt, VerifiedReceipt } from "../verify-stored.ts";
import { type ChainHead, isSuccessor } from "./log-writer.ts";

export class ChainSelector {
  /** Why each chain is skipped, by agent id. The key is undefined for lines that name no agent. */
  readonly problems = new Map<string | undefined, string>();
  /** Receipts before their chain's logged head, until a successor shows that they lead to it. */
  readonly unconfirmed = new Map<string, VerifiedReceipt>();
  private readonly loggedHeads: ReadonlyMap<string, ChainHead>;

  constructor(loggedHeads: ReadonlyMap<string, ChainHead>) {
    this.loggedHeads = loggedHeads;
  }

  /** Returns the receipts that extend the log. `isRetry` selects again from an earlier result, after the log grew. */
  selectReceipts(receipts: (VerifiedReceipt | RejectedReceipt)[], isRetry = false): VerifiedReceipt[] {
    const selected: VerifiedReceipt[] = [];
    const selectedHeads = new Map<string, ChainHead>();
    for (const receipt of receipts) {
      if (this.problems.has(receipt.agent) && !isRetry) continue;
      if ("problem" in receipt) {
        this.problems.set(receipt.agent, receipt.problem);
        continue;
      }
      const head = selectedHeads.get(receipt.agent) ?? this.loggedHeads.get(receipt.agent);
      if (isSuccessor(receipt, head)) {
        selected.push(receipt);
        selectedHeads.set(receipt.agent, receipt);
      } else this.checkUnselected(receipt, head);
    }
    return selected;
  }

  reportDivergence({ agent, id, sequence }: VerifiedReceipt): void {
    this.problems.set(
      agent,
      `it has diverged: the archive has another chain at or before receipt ${quoteText(id)} (sequence ${sequence})`,
    );
  }

  private checkUnselected(receipt: VerifiedReceipt, head: ChainHead | undefined): void {
    const { agent, id, sequence, hash, previous } = receipt;
    if (!head || sequence > head.sequence + 1) {
      const position = head ? `the archive's chain ends at sequence ${head.sequence}` : "the archive has none of it";
      this.problems.set(
        agent,
        `the predecessor of receipt ${quoteText(id)} (sequence ${sequence}) is missing; ${position}`,
      );
    } else if (sequence >= head.sequence && hash !== head.hash) this.reportDivergence(receipt);
    else {
      if (previous) this.unconfirmed.delete(previous);
      if (hash !== head.hash) this.unconfirmed.set(hash, receipt);
    }
  }
}
