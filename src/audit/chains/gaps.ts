// Finds receipts that are missing between chains. An agent has one chain, so a second one means a gap or a restart.
import { Column, NONE } from "../columns.ts";
import { describeAgent } from "./agents.ts";
import type { ChainHead } from "./heads-file.ts";
import type { SavedHeads } from "./saved-heads.ts";
import type { Chain } from "./walk.ts";

const getRank = ({ anchors, start }: Chain): number => (anchors.length > 0 ? 0 : start === "rooted" ? 1 : 2);

/** Chooses a primary chain for each agent, and reports the agent's other chains against it. */
export class GapFinder {
  /** By agent index: its first receipt in its primary chain. */
  readonly primaryRows = new Column(Int32Array);
  /** False if `check` would report nothing for any chain. */
  needsCheck = false;
  private readonly primaryRanks = new Column(Int32Array);
  private readonly savedHeads: SavedHeads;

  constructor(savedHeads: SavedHeads) {
    this.savedHeads = savedHeads;
  }

  /** The primary chain is an anchored one, else a rooted one; then that with the lowest sequence, then the earliest. */
  add(chain: Chain): void {
    const { links } = this.savedHeads;
    this.needsCheck ||= chain.start === "open";
    for (const [agent, { firstRow }] of chain.spans) {
      if (firstRow === NONE) continue;
      const primaryRow = this.primaryRows.get(agent);
      this.needsCheck ||= primaryRow !== NONE || this.findSkippedHead(chain, agent) !== undefined;
      const isPrimary =
        primaryRow === NONE ||
        (getRank(chain) - this.primaryRanks.get(agent) ||
          links.sequences.get(firstRow) - links.sequences.get(primaryRow) ||
          links.times.get(firstRow) - links.times.get(primaryRow)) < 0;
      if (!isPrimary) continue;
      this.primaryRows.set(agent, firstRow);
      this.primaryRanks.set(agent, getRank(chain));
    }
  }

  /** Call it after every chain has been added. It reports at most one finding for `chain`. */
  check(chain: Chain): void {
    const { links } = this.savedHeads;
    const { start, firstRow, spans } = chain;
    if (start === "branch" || start === "after-failure") return;
    const getPreviousHash = (): string => links.digests.get(links.previousDigests.get(firstRow));
    for (const [agent, span] of spans) {
      const primaryRow = this.primaryRows.get(agent);
      const skippedHead = this.findSkippedHead(chain, agent);
      if (span.firstRow === NONE || (!skippedHead && span.firstRow === primaryRow)) continue;
      const conflict = skippedHead
        ? `had reached ${skippedHead.head} in an earlier audit${skippedHead.file ? ` (${skippedHead.file})` : ""}`
        : "has other receipts here that do not lead to it";
      const getAgentName = (): string => describeAgent(links.agents.get(agent));
      if (start === "rooted") {
        const getMessage = (): string => `a second chain starts for ${getAgentName()}, which ${conflict}`;
        links.report("second-start", getMessage, skippedHead ? NONE : primaryRow, firstRow);
      } else {
        const getMessage = (): string =>
          `receipts are missing before this one, which follows ${getPreviousHash()}: ${getAgentName()} ${conflict}`;
        links.report("chain-gap", getMessage, firstRow);
      }
      return;
    }
    if (start !== "open") return;
    links.findings.add(
      "starts-mid-chain",
      () => [
        `the chain of ${describeAgent(links.getAgent(firstRow))} starts after ${getPreviousHash()}, which is not here, ` +
          "so earlier receipts may have been deleted",
        links.getLocation(firstRow),
      ],
      { option: "since" },
    );
  }

  /** Returns a saved head of `agent` that `chain` neither follows nor contains. */
  private findSkippedHead({ anchors }: Chain, agent: number): ChainHead | undefined {
    return this.savedHeads.byAgent.get(agent)?.find((head) => !anchors.includes(head));
  }
}
