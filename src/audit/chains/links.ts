// The receipts of a run and the links between them. Links are by hash, so receipts may arrive in any order.
import type { Digest } from "../../core/digest.ts";
import { quoteText } from "../../core/errors.ts";
import type { ReceiptLink } from "../../records/receipt/verify.ts";
import { Column, computeStringHash, DigestInterner, NONE, RowIndex, StringColumn } from "../columns.ts";
import type { FindingCode, FindingCollector, RecordLocation } from "../findings.ts";
import { AgentTable, type ChainAgent } from "./agents.ts";

/** In place of a row: only a receipt that fails its hash or signature check claims this position in a chain. */
export const FAILED_RECEIPT = -2;
const HASH_CACHE_SIZE = 1024;

/** One row for each distinct receipt whose hash and signature are valid. Digests and agents are stored as indexes. */
export class LinkTable {
  readonly findings: FindingCollector;
  readonly digests = new DigestInterner();
  readonly agents = new AgentTable();

  // By digest index: a row, NONE or FAILED_RECEIPT.
  /** The receipt that has this `receipt_hash`. */
  readonly ownerRows = new Column(Int32Array);
  /** The first receipt that has this `previous_hash`. */
  readonly successorRows = new Column(Int32Array);

  // By row.
  readonly ownDigests = new Column(Int32Array);
  readonly previousDigests = new Column(Int32Array);
  readonly agentIndexes = new Column(Int32Array);
  readonly sequences = new Column(Float64Array, Number.NaN);
  /** In milliseconds. */
  readonly times = new Column(Float64Array, Number.NaN);
  /** The `exp` of the receipt's key in milliseconds: Infinity if it has none, NaN if the key is not trusted. */
  readonly keyExpiries = new Column(Float64Array, Number.NaN);
  private readonly lines = new Column(Float64Array);
  private readonly sourceIndexes = new Column(Int32Array);
  private readonly pointerIndexes = new Column(Int32Array);
  private readonly ids = new StringColumn();

  private readonly pointers = new StringColumn();
  private readonly sources: string[] = [];
  private readonly idIndex = new RowIndex();
  private readonly reportsConflicts: boolean;
  /** A direct-mapped cache, by agent index, of each agent's last `receipt_hash` and its digest index. */
  private readonly lastHashes = new Array<string>(HASH_CACHE_SIZE).fill("");
  private readonly lastDigests = new Int32Array(HASH_CACHE_SIZE);

  /** `reportsConflicts` enables the findings for copies, forks and repeated ids. */
  constructor(findings: FindingCollector, { reportsConflicts }: { reportsConflicts: boolean }) {
    this.findings = findings;
    this.reportsConflicts = reportsConflicts;
  }

  get rowCount(): number {
    return this.ids.length;
  }

  /** Adds a receipt, and returns its row; or NONE if it is invalid, or a copy of an earlier one. */
  add(receipt: RecordLocation & { issuer?: string | undefined }, link: ReceiptLink): number {
    const { source, line, pointer, id = "", agent = null, issuer } = receipt;
    const agentIndex = this.agents.intern(agent, issuer);
    const slot = agentIndex % HASH_CACHE_SIZE;
    let previous = link.previous === this.lastHashes[slot] ? this.lastDigests[slot] : NONE;
    if (previous === NONE && link.previous !== null) previous = this.digests.intern(link.previous);
    const own = this.digests.intern(link.hash);
    this.lastHashes[slot] = link.hash;
    this.lastDigests[slot] = own;
    if (!link.holds) {
      // Its own result reports the failure, so its position must not be reported as a gap too.
      for (const digest of [own, this.digests.intern(link.actualHash)])
        if (this.ownerRows.get(digest) === NONE) this.ownerRows.set(digest, FAILED_RECEIPT);
      if (previous !== NONE && this.successorRows.get(previous) === NONE)
        this.successorRows.set(previous, FAILED_RECEIPT);
      return NONE;
    }
    const originalRow = this.ownerRows.get(own);
    if (originalRow >= 0) {
      if (!this.reportsConflicts) return NONE;
      this.findings.add("identical-copy", () => {
        const original = this.getLocation(originalRow);
        return [`receipt ${quoteText(id)} appears again, unchanged`, original, { ...original, source, line, pointer }];
      });
      return NONE;
    }

    const row = this.ids.append(id);
    if (this.sources[this.sources.length - 1] !== source) this.sources.push(source);
    this.ownerRows.set(own, row);
    this.ownDigests.set(row, own);
    this.previousDigests.set(row, previous);
    this.agentIndexes.set(row, agentIndex);
    this.sequences.set(row, link.sequence ?? Number.NaN);
    this.times.set(row, link.time);
    this.lines.set(row, line);
    if (pointer !== undefined) this.pointerIndexes.set(row, this.pointers.append(pointer));
    this.sourceIndexes.set(row, this.sources.length - 1);

    if (!this.reportsConflicts) return row;

    const conflictingRow = this.findById(id, issuer, row);
    if (conflictingRow !== NONE)
      this.report("id-conflict", () => `two different receipts have the id ${quoteText(id)}`, conflictingRow, row);
    if (previous !== NONE) {
      const siblingRow = this.successorRows.get(previous);
      if (siblingRow < 0) this.successorRows.set(previous, row);
      else this.report("chain-fork", () => `two receipts follow ${link.previous}`, siblingRow, row);
    }
    return row;
  }

  /** Returns the row of the issuer's receipt with this id, or NONE. */
  findById(id: string, issuer: string | undefined, rowToAdd?: number): number {
    const isMatch = (row: number): boolean => this.ids.get(row) === id && this.getIssuer(row) === issuer;
    return this.idIndex.find(computeStringHash(id, this.idIndex.seed), isMatch, rowToAdd);
  }

  /** Returns the row of the receipt with this `receipt_hash`, or NONE. */
  findByHash(digest: string): number {
    return Math.max(NONE, this.ownerRows.get(this.digests.intern(digest)));
  }

  /** Returns the row of the receipt that follows this one, or a negative number. */
  getNextRow(row: number): number {
    return this.successorRows.get(this.ownDigests.get(row));
  }

  getHash(row: number): Digest {
    return this.digests.get(this.ownDigests.get(row));
  }

  getAgent(row: number): ChainAgent {
    return this.agents.get(this.agentIndexes.get(row));
  }

  getIssuer(row: number): string | undefined {
    return this.agents.getIssuer(this.agentIndexes.get(row));
  }

  isTrusted(row: number): boolean {
    return !Number.isNaN(this.keyExpiries.get(row));
  }

  getLocation(row: number): RecordLocation {
    const pointerIndex = this.pointerIndexes.get(row);
    return {
      source: this.sources[this.sourceIndexes.get(row)],
      line: this.lines.get(row),
      ...(pointerIndex !== NONE && { pointer: this.pointers.get(pointerIndex) }),
      id: this.ids.get(row),
      agent: this.getAgent(row).id ?? undefined,
      timestamp: formatTime(this.times.get(row)),
    };
  }

  /** Adds a finding that is located at those of `rows` that are not NONE. */
  report(code: FindingCode, getMessage: () => string, ...rows: number[]): void {
    this.findings.add(code, () => [
      getMessage(),
      ...rows.flatMap((row) => (row === NONE ? [] : this.getLocation(row))),
    ]);
  }
}

export const formatTime = (time: number): string | undefined =>
  Number.isFinite(time) ? new Date(time).toISOString() : undefined;
