// Checks the chains once every receipt has been added, and describes them for the summary and the heads file.
import type { Digest } from "../../core/digest.ts";
import { formatCount, formatList } from "../../core/display.ts";
import type { Verdict } from "../../core/verdict.ts";
import type { Caveats } from "../caveats.ts";
import { NONE } from "../columns.ts";
import { MAX_LISTED_COUNT, type RecordLocation } from "../findings.ts";
import type { LogCheck } from "../log/log-check.ts";
import { type ChainAgent, describeAgent } from "./agents.ts";
import type { CallMatcher } from "./calls.ts";
import { checkExpectedHeads } from "./expected-heads.ts";
import { GapFinder } from "./gaps.ts";
import type { ChainHead } from "./heads-file.ts";
import { FAILED_RECEIPT, formatTime, type LinkTable } from "./links.ts";
import { SavedHeads } from "./saved-heads.ts";
import { type Chain, type ChainStart, walkChains } from "./walk.ts";

export interface ChainEnd extends RecordLocation {
  sequence?: number | undefined;
}

export interface ChainSummary {
  /** Their ids, up to 100. */
  agents: (string | null)[];
  agentCount: number;
  /** The owner of the key of its first receipt, if the key names one. */
  issuer?: string | undefined;
  count: number;
  first: ChainEnd;
  last: ChainEnd;
  /** The `receipt_hash` of its newest receipt. */
  head: Digest;
  start: ChainStart;
  /**
   * `head`: its newest receipt is a given head. `checkpoint`: a given checkpoint covers that receipt.
   * `before-failure`: a receipt that fails claims to follow it.
   */
  end: "head" | "checkpoint" | "open" | "before-failure";
}

export interface ChainInputs {
  links: LinkTable;
  calls: CallMatcher;
  logs: readonly LogCheck[];
  heads: readonly ChainHead[];
  since: readonly ChainHead[];
  caveats: Caveats;
}

const MAX_LISTED_AGENT_COUNT = 100;
const MAX_NAMED_AGENT_COUNT = 3;

const omitNaN = (value: number): number | undefined => (Number.isNaN(value) ? undefined : value);

function describeChain(agents: readonly ChainAgent[]): string {
  const names = formatList(
    agents.slice(0, MAX_NAMED_AGENT_COUNT).map(describeAgent),
    MAX_NAMED_AGENT_COUNT,
    agents.length,
  );
  return names ? `The chain of ${names}` : "A chain";
}

export class ChainCheck {
  /** Up to MAX_LISTED_COUNT. */
  readonly chains: ChainSummary[] = [];
  chainCount = 0;
  private readonly inputs: ChainInputs;
  private readonly savedHeads: SavedHeads;
  private readonly gaps: GapFinder;
  /** The digest indexes of `inputs.heads`. */
  private readonly givenHeads: Set<number>;
  /** The saved heads that no chain of this run continues. */
  private readonly idleHeads: Set<ChainHead>;

  constructor(inputs: ChainInputs) {
    const { links, heads, since } = inputs;
    this.inputs = inputs;
    this.savedHeads = new SavedHeads(since, links);
    this.gaps = new GapFinder(this.savedHeads);
    this.givenHeads = new Set(heads.map(({ head }) => links.digests.intern(head)));
    this.idleHeads = new Set(this.savedHeads.newest.values());
  }

  /** If the chains are checked too, call that first. */
  checkHeads(): void {
    checkExpectedHeads(this.inputs, this.savedHeads, this.gaps.primaryRows);
  }

  /** Lists the chains, without checking them. This is for a receipt that is checked alone. */
  listChains(): void {
    for (const chain of walkChains(this.savedHeads)) this.addSummary(chain);
  }

  checkChains(): void {
    const { links, calls, logs, caveats } = this.inputs;
    const addOpenEnd = (describeEnd: () => string): void => {
      caveats.addUnchecked("chain ends", "heads");
      caveats.addLimitation(() => `${describeEnd()}. That is no given head, so newer receipts may have been cut off.`);
    };
    const earlierVerdicts = new Set<ChainHead["verdict"]>();
    let [unseenStartCount, repeatedCount] = [0, 0];
    for (const chain of walkChains(this.savedHeads, { reportsFindings: true })) {
      this.gaps.add(chain);
      calls.listOpenCalls(chain.firstRow, chain.anchors, links.findings);
      this.addSummary(chain);
      for (const head of chain.anchors) this.idleHeads.delete(head);
      earlierVerdicts.add(getEarlierVerdict(chain));
      if (chain.start === "anchored" && !chain.fromStart) unseenStartCount++;
      repeatedCount += chain.auditedCount;
      if (this.classifyEnd(chain) === "open")
        addOpenEnd(() => `${describeChain(this.listAgents(chain))} ends at ${links.getHash(chain.lastRow)}`);
    }
    if (this.gaps.needsCheck) for (const chain of walkChains(this.savedHeads)) this.gaps.check(chain);
    for (const head of this.idleHeads) {
      calls.listOpenCalls(NONE, [head], links.findings);
      earlierVerdicts.add(head.verdict);
      if (!head.fromStart) unseenStartCount++;
      const isPublished = logs.some((log) => log.origin === head.origin && log.isPublished(head.leafIndex ?? NONE));
      if (!isPublished && !this.givenHeads.has(links.digests.intern(head.head)))
        addOpenEnd(() => `${describeChain(head.agents)} has nothing new since ${head.head}`);
    }

    if (earlierVerdicts.has("failed")) caveats.addNote("an earlier audit did not pass: it failed");
    else if (earlierVerdicts.has("incomplete")) caveats.addNote("an earlier audit did not pass: it was incomplete");
    if (unseenStartCount > 0)
      caveats.addNote(`no earlier audit is known to have seen the start of ${formatCount(unseenStartCount, "chain")}`);
    if (this.savedHeads.all.size > 0 && repeatedCount === links.rowCount)
      caveats.addNote("nothing is new since the earlier audit");
    else if (repeatedCount > 0) caveats.addNote(`${formatCount(repeatedCount, "receipt")} already in an earlier audit`);
  }

  /** Yields the head of every chain, for the next audit. Call it after `checkChains`. */
  *listHeads(verdict: Verdict): Generator<ChainHead> {
    const { links, calls, logs } = this.inputs;
    for (const chain of walkChains(this.savedHeads)) {
      const { firstRow, lastRow, fromStart, spans, latestTime, anchors } = chain;
      const digest = links.ownDigests.get(lastRow);
      const time = links.times.get(lastRow);
      const earlierVerdict = getEarlierVerdict(chain);
      const log = logs.find((candidate) => candidate.leafIndexes.get(digest) !== NONE);
      yield {
        head: links.digests.get(digest),
        sequence: omitNaN(links.sequences.get(lastRow)),
        timestamp: formatTime(time),
        latestTimestamp: latestTime === time ? undefined : formatTime(latestTime),
        agent: spans.size > 1 ? links.getAgent(lastRow).id : undefined,
        fromStart,
        agents: Array.from(spans, ([agent, span]) => {
          const { id, issuer } = links.agents.get(agent);
          return { id, issuer, sequence: omitNaN(span.lastSequence) };
        }),
        verdict: verdict === "verified" || earlierVerdict === "failed" ? earlierVerdict : verdict,
        origin: log?.origin,
        leafIndex: log?.leafIndexes.get(digest),
        openCalls: calls.listOpenCalls(firstRow, anchors),
      };
    }
    for (const head of this.idleHeads) yield { ...head, file: undefined, openCalls: calls.listOpenCalls(NONE, [head]) };
  }

  private classifyEnd({ lastRow }: Chain): ChainSummary["end"] {
    const { links, logs } = this.inputs;
    const digest = links.ownDigests.get(lastRow);
    if (this.givenHeads.has(digest)) return "head";
    if (links.successorRows.get(digest) === FAILED_RECEIPT) return "before-failure";
    return logs.some((log) => log.isPublished(log.leafIndexes.get(digest))) ? "checkpoint" : "open";
  }

  private listAgents({ spans }: Chain): ChainAgent[] {
    return Array.from(spans.keys(), (agent) => this.inputs.links.agents.get(agent));
  }

  private addSummary(chain: Chain): void {
    if (this.chainCount++ >= MAX_LISTED_COUNT) return;
    const { links } = this.inputs;
    const describeEnd = (row: number): ChainEnd => ({
      ...links.getLocation(row),
      sequence: omitNaN(links.sequences.get(row)),
    });
    this.chains.push({
      agents: this.listAgents(chain)
        .slice(0, MAX_LISTED_AGENT_COUNT)
        .map(({ id }) => id),
      agentCount: chain.spans.size,
      issuer: links.getIssuer(chain.firstRow),
      count: chain.count,
      first: describeEnd(chain.firstRow),
      last: describeEnd(chain.lastRow),
      head: links.getHash(chain.lastRow),
      start: chain.start,
      end: this.classifyEnd(chain),
    });
  }
}

/** The worst verdict of the earlier audits of a chain. It no longer counts if this run has the chain from its start. */
function getEarlierVerdict({ start, anchors }: Chain): ChainHead["verdict"] {
  const verdicts = start === "rooted" ? [] : anchors.map(({ verdict }) => verdict);
  return verdicts.includes("failed") ? "failed" : verdicts.find(Boolean);
}
