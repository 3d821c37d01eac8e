// Follows the links from each chain's first receipt to its newest, and checks sequences and times on the way.
import { formatNumber } from "../../core/display.ts";
import { MAX_CLOCK_SKEW_MS, parseTimestamp } from "../../core/time.ts";
import { NONE } from "../columns.ts";
import { describeAgent } from "./agents.ts";
import type { ChainHead } from "./heads-file.ts";
import { FAILED_RECEIPT, formatTime, type LinkTable } from "./links.ts";
import type { SavedHeads } from "./saved-heads.ts";

/**
 * `rooted`: its first receipt starts a chain. `anchored`: it follows or contains a head given by `since`. `open`: neither.
 * `branch` and `after-failure` are open too, but are already reported, as a fork or as the receipt that fails.
 */
export type ChainStart = "rooted" | "anchored" | "open" | "branch" | "after-failure";

/** One agent's receipts in one chain. */
export interface AgentSpan {
  /** NONE if the agent is known only from a saved head. */
  firstRow: number;
  /** NaN if unknown. */
  lastSequence: number;
}

export interface Chain {
  start: ChainStart;
  firstRow: number;
  lastRow: number;
  count: number;
  /** The number of its receipts up to the last saved head that it contains. */
  auditedCount: number;
  /** By agent index. */
  spans: Map<number, AgentSpan>;
  /** The saved heads that it follows or contains. */
  anchors: ChainHead[];
  /** Whether every earlier receipt is in this run, or was in an earlier audit. */
  fromStart: boolean;
  /** The latest time of its trusted receipts and saved heads, in milliseconds. */
  latestTime: number;
}

/** Issuers count either each agent's receipts or the whole chain's, so either is accepted. */
function checkSequence(
  links: LinkTable,
  chain: Chain,
  row: number,
  span: AgentSpan | undefined,
  previousSequence: number,
): void {
  const sequence = links.sequences.get(row);
  const nextForAgent = span ? span.lastSequence + 1 : 1;
  if (Number.isNaN(sequence) || sequence === nextForAgent || sequence === previousSequence + 1) return;
  if (span ? Number.isNaN(nextForAgent) : !chain.fromStart) return;
  const expected = [...new Set([nextForAgent, previousSequence + 1])].filter((value) => !Number.isNaN(value));
  const getMessage = (): string =>
    `a receipt of ${describeAgent(links.getAgent(row))} has sequence ${sequence}, where ${expected.join(" or ")} is expected`;
  links.report("sequence-broken", getMessage, row);
}

function checkTime(links: LinkTable, { latestTime }: Chain, row: number, previousTime: number): void {
  const [time, keyExpiry] = [links.times.get(row), links.keyExpiries.get(row)];
  if (time < previousTime - MAX_CLOCK_SKEW_MS) {
    const minutes = formatNumber(Math.round((previousTime - time) / 60_000));
    links.report("time-runs-back", () => `a receipt is dated ${minutes} minutes before the one that it follows`, row);
  }
  if (latestTime > keyExpiry + MAX_CLOCK_SKEW_MS) {
    const getMessage = (): string =>
      `this receipt's key expired at ${formatTime(keyExpiry)}, but it follows a receipt dated ${formatTime(latestTime)}`;
    links.report("outside-key-period", getMessage, row);
  }
}

/** Merges what an earlier audit knew of the chain up to `head`. */
function addAnchor(chain: Chain, head: ChainHead, savedHeads: SavedHeads): void {
  chain.anchors.push(head);
  chain.auditedCount = chain.count;
  chain.fromStart ||= head.fromStart;
  if (chain.start !== "rooted") chain.start = "anchored";
  const latestTime = parseTimestamp(head.latestTimestamp ?? head.timestamp);
  if (latestTime > chain.latestTime) chain.latestTime = latestTime;
  for (const savedAgent of head.agents) {
    const agent = savedHeads.resolveAgent(savedAgent);
    const span = chain.spans.get(agent) ?? { firstRow: NONE, lastSequence: Number.NaN };
    if (Number.isNaN(span.lastSequence)) span.lastSequence = savedAgent.sequence ?? Number.NaN;
    chain.spans.set(agent, span);
  }
}

/** Returns undefined for a receipt that is not the first of its chain. */
function classifyStart({ previousDigests, successorRows, ownerRows }: LinkTable, row: number): ChainStart | undefined {
  const previous = previousDigests.get(row);
  if (previous === NONE) return "rooted";
  if (successorRows.get(previous) !== row) return "branch";
  const previousRow = ownerRows.get(previous);
  return previousRow === NONE ? "open" : previousRow === FAILED_RECEIPT ? "after-failure" : undefined;
}

/**
 * Yields the chains in the input order of their first receipts. They are never stored, since a run may have as many
 * chains as receipts. With `reportsFindings`, it also checks each receipt.
 */
export function* walkChains(savedHeads: SavedHeads, { reportsFindings = false } = {}): Generator<Chain> {
  const { links, newest } = savedHeads;
  for (let firstRow = 0; firstRow < links.rowCount; firstRow++) {
    const start = classifyStart(links, firstRow);
    if (!start) continue;
    const chain: Chain = {
      start,
      firstRow,
      lastRow: firstRow,
      count: 0,
      auditedCount: 0,
      spans: new Map(),
      anchors: [],
      fromStart: start === "rooted",
      latestTime: -Infinity,
    };
    const head = start === "branch" ? undefined : newest.get(links.previousDigests.get(firstRow));
    if (head) addAnchor(chain, head, savedHeads);
    let [previousSequence, previousTime] = [head?.sequence ?? Number.NaN, parseTimestamp(head?.timestamp)];
    for (let row = firstRow; row >= 0; row = links.getNextRow(row)) {
      const agent = links.agentIndexes.get(row);
      const span = chain.spans.get(agent);
      if (reportsFindings) {
        checkSequence(links, chain, row, span, previousSequence);
        checkTime(links, chain, row, previousTime);
      }
      previousSequence = links.sequences.get(row);
      previousTime = links.times.get(row);
      if (span && span.firstRow !== NONE) span.lastSequence = previousSequence;
      else chain.spans.set(agent, { firstRow: row, lastSequence: previousSequence });
      if (previousTime > chain.latestTime && links.isTrusted(row)) chain.latestTime = previousTime;
      chain.lastRow = row;
      chain.count++;
      const containedHead = newest.get(links.ownDigests.get(row));
      if (containedHead) addAnchor(chain, containedHead, savedHeads);
    }
    yield chain;
  }
}
