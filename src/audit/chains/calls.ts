// Matches each start receipt with the receipt of its call.
import { quoteText } from "../../core/errors.ts";
import { Column, computeStringHash, createRandomSeed, NONE, StringColumn } from "../columns.ts";
import type { FindingCollector } from "../findings.ts";
import type { ResultRow } from "../task.ts";
import { type ChainHead, formatHeadFile, type OpenCall } from "./heads-file.ts";
import type { LinkTable } from "./links.ts";

const describeOpenCall = ({ id }: OpenCall): string =>
  `the call ${quoteText(id)} started, but has no receipt with the same input_hash`;

export class CallMatcher {
  /**
   * By row: a seeded 32-bit hash of the receipt's `input_hash`. A collision could only hide a finding that the issuer can
   * avoid anyway, by signing a receipt with the same `input_hash`.
   */
  private readonly inputChecksums = new Column(Int32Array);
  private readonly seed = createRandomSeed();
  /** By row: a start receipt's index in the next two columns. */
  private readonly callIndexes = new Column(Int32Array);
  private readonly callIds = new StringColumn();
  private readonly callInputHashes = new StringColumn();
  private readonly links: LinkTable;

  constructor(links: LinkTable) {
    this.links = links;
  }

  add(row: number, { inputHash = "", startedCall }: ResultRow): void {
    if (startedCall) {
      this.callIndexes.set(row, this.callIds.append(startedCall.id));
      this.callInputHashes.append(startedCall.inputHash);
    } else this.inputChecksums.set(row, computeStringHash(inputHash, this.seed));
  }

  /**
   * Returns the calls that have no receipt, if any, and adds each to `findings`. They are those started in the chain that begins
   * at `firstRow`, and those of `savedHeads`.
   */
  listOpenCalls(
    firstRow: number,
    savedHeads: readonly ChainHead[],
    findings?: FindingCollector,
  ): OpenCall[] | undefined {
    const { links } = this;
    const openCalls: OpenCall[] = [];
    for (let row = this.callIds.length > 0 ? firstRow : NONE; row >= 0; row = links.getNextRow(row)) {
      const callIndex = this.callIndexes.get(row);
      if (callIndex === NONE) continue;
      const [id, inputHash] = [this.callIds.get(callIndex), this.callInputHashes.get(callIndex)];
      const issuer = links.getIssuer(row);
      if (this.hasEndReceipt(id, inputHash, issuer)) continue;
      const location = links.getLocation(row);
      const call = { id, inputHash, issuer, agent: location.agent, timestamp: location.timestamp };
      openCalls.push(call);
      findings?.add("end-receipt-missing", () => [describeOpenCall(call), location]);
    }
    for (const head of savedHeads) {
      if (!head.openCalls) continue;
      const listedIds = new Set(openCalls.map(({ id }) => id));
      for (const call of head.openCalls) {
        const { id, inputHash, issuer, timestamp = "an unknown time" } = call;
        // The keys of this run may name an issuer that those of the earlier audit did not.
        const issuers = issuer === undefined ? links.agents.issuers : [issuer];
        if (listedIds.has(id) || issuers.some((candidate) => this.hasEndReceipt(id, inputHash, candidate))) continue;
        openCalls.push(call);
        findings?.add("end-receipt-missing", () => [
          `${describeOpenCall(call)}; it is dated ${timestamp}, and was saved${formatHeadFile(head)}`,
        ]);
      }
    }
    return openCalls.length > 0 ? openCalls : undefined;
  }

  private hasEndReceipt(id: string, inputHash: string, issuer: string | undefined): boolean {
    const row = this.links.findById(id, issuer);
    if (row === NONE || this.callIndexes.get(row) !== NONE) return false;
    return this.inputChecksums.get(row) === computeStringHash(inputHash, this.seed);
  }
}
