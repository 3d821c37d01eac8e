// Compares the erasure receipts in the run's chains with the tombstones and the content that were found.
import type { Digest } from "../../core/digest.ts";
import { quoteText } from "../../core/errors.ts";
import { NONE } from "../columns.ts";
import type { RecordLocation } from "../findings.ts";
import type { LinkTable } from "./links.ts";

export interface ErasureReference {
  id: string;
  reason?: string | undefined;
}

export interface Tombstone extends ErasureReference {
  receiptHash: Digest;
}

const formatReason = (reason: string | undefined): string =>
  reason === undefined ? "" : `; reason: ${quoteText(reason)}`;

export class ErasureCheck {
  /** The trusted erasure receipts in the run, each with the receipt that it names. */
  private readonly erasures: { row: number; target: ErasureReference }[] = [];
  /** The receipts whose content a tombstone replaces, each with that erasure receipt. */
  private readonly tombstones: { location: RecordLocation; erasure: Tombstone }[] = [];
  private readonly links: LinkTable;

  constructor(links: LinkTable) {
    this.links = links;
  }

  addErasure(row: number, target: ErasureReference): void {
    this.erasures.push({ row, target });
  }

  addTombstone({ source, line, id, agent, timestamp }: RecordLocation, erasure: Tombstone): void {
    this.tombstones.push({ location: { source, line, id, agent, timestamp }, erasure });
  }

  /** `hasContent` takes a receipt's id. */
  finish(followsChains: boolean, hasContent: (id: string) => boolean): void {
    for (const { row, target } of this.erasures) {
      const isPresent = hasContent(target.id);
      const getMessage = (): string =>
        `the content of ${quoteText(target.id)} ${isPresent ? "is recorded as erased, but is still there" : "was erased"}` +
        formatReason(target.reason);
      this.links.report(isPresent ? "erased-content-present" : "content-erased", getMessage, row);
    }
    for (const { location, erasure } of this.tombstones) {
      const row = this.links.findByHash(erasure.receiptHash);
      if (followsChains && row !== NONE && this.links.isTrusted(row)) continue;
      this.links.findings.add("erasure-unlogged", () => [
        `its content was erased by ${quoteText(erasure.id)}, which is in no verified chain of this run${formatReason(erasure.reason)}`,
        location,
      ]);
    }
  }
}
