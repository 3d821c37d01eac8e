// The chain heads of earlier audits (`since`), reduced to the newest head of each chain.
import type { Digest } from "../../core/digest.ts";
import { quoteText } from "../../core/errors.ts";
import { toMapKey } from "../../core/map-key.ts";
import type { FindingCollector } from "../findings.ts";
import { describeAgent } from "./agents.ts";
import { type ChainHead, formatHeadFile } from "./heads-file.ts";
import type { LinkTable } from "./links.ts";

/** An agent's last sequence at some head. */
interface AgentPosition {
  head: ChainHead;
  sequence: number;
  /** The sum of the sequences of all the head's agents. It orders heads of a shared chain at which this agent was idle. */
  sequenceSum: number;
}

const comparePositions = (a: AgentPosition, b: AgentPosition): number =>
  a.sequence - b.sequence || a.sequenceSum - b.sequenceSum;

/** Merges two entries for the same receipt, such as those of a chain that was idle for a month. */
function mergeHeads(a: ChainHead, b: ChainHead): ChainHead {
  const [base, other] = a.sequence === undefined && b.sequence !== undefined ? [b, a] : [a, b];
  if (base.sequence !== undefined && other.sequence === undefined) return base;
  const baseIds = new Set(base.agents.map(({ id }) => id && toMapKey(id)));
  const isNewAgent = ({ id }: ChainHead["agents"][0]): boolean => !baseIds.has(id && toMapKey(id));
  return {
    ...base,
    fromStart: base.fromStart || other.fromStart,
    agents: [...base.agents, ...other.agents.filter(isNewAgent)],
    verdict: base.verdict === "failed" ? "failed" : (other.verdict ?? base.verdict),
    openCalls: (other.openCalls?.length ?? 0) < (base.openCalls?.length ?? 0) ? other.openCalls : base.openCalls,
  };
}

/** Construct it after the last receipt is added, since the receipts' issuers decide which agents a head names. */
export class SavedHeads {
  readonly links: LinkTable;
  /** Every head, by digest index. */
  readonly all = new Map<number, ChainHead>();
  /** The heads that no other supersedes, by digest index. */
  readonly newest = new Map<number, ChainHead>();
  /** By agent index: the newest heads that name the agent. Its chain must follow or contain each. */
  readonly byAgent = new Map<number, ChainHead[]>();
  private readonly newestPositions = new Map<number, AgentPosition>();

  constructor(since: readonly ChainHead[], links: LinkTable) {
    this.links = links;
    for (const head of since) {
      const digest = links.digests.intern(head.head);
      const duplicate = this.all.get(digest);
      this.all.set(digest, duplicate ? mergeHeads(duplicate, head) : head);
    }
    const forkedHeads = new Set<Digest>();
    for (const head of this.all.values()) {
      for (const [agent, position] of this.listPositions(head)) {
        const newest = this.newestPositions.get(agent);
        if (!newest || comparePositions(position, newest) > 0) this.newestPositions.set(agent, position);
        else if (comparePositions(position, newest) === 0 && newest.head !== head && !forkedHeads.has(head.head)) {
          forkedHeads.add(head.head);
          links.findings.add("chain-fork", () => [
            `${describeAgent(links.agents.get(agent))} has two heads at sequence ${position.sequence}: ` +
              `${newest.head.head}${formatHeadFile(newest.head)} and ${head.head}${formatHeadFile(head)}`,
          ]);
        }
      }
    }
    for (const [digest, head] of this.all) {
      if (this.isSuperseded(head)) continue;
      this.newest.set(digest, head);
      for (const agent of head.agents.flatMap((savedAgent) => links.agents.findCandidates(savedAgent)))
        this.byAgent.get(agent)?.push(head) ?? this.byAgent.set(agent, [head]);
    }
  }

  /** Returns the index of an agent that a head names, and adds the agent if no receipt is unambiguously its own. */
  resolveAgent(agent: ChainHead["agents"][0]): number {
    const candidates = this.links.agents.findCandidates(agent);
    return candidates.length === 1 ? candidates[0] : this.links.agents.intern(agent.id, agent.issuer);
  }

  /** Whether a saved head of the same chain has a higher sequence. */
  isSuperseded(head: ChainHead): boolean {
    return this.listPositions(head).some(([agent, position]) => {
      const newest = this.newestPositions.get(agent);
      return newest !== undefined && comparePositions(position, newest) < 0;
    });
  }

  private listPositions(head: ChainHead): [agent: number, AgentPosition][] {
    const sequenceSum = head.agents.reduce((sum, { sequence = 0 }) => sum + sequence, 0);
    return head.agents
      .filter(({ sequence }) => sequence !== undefined)
      .map((agent) => [this.resolveAgent(agent), { head, sequence: agent.sequence as number, sequenceSum }]);
  }
}

/** Under another issuer name, a saved head's agents would count as different agents, and could restart their chains. */
export function reportUnknownIssuers(
  since: readonly ChainHead[],
  trustedIssuers: (string | undefined)[],
  findings: FindingCollector,
): void {
  const knownIssuers = new Set(trustedIssuers);
  for (const head of since) {
    for (const { id, issuer } of head.agents) {
      if (issuer === undefined || knownIssuers.has(issuer)) continue;
      knownIssuers.add(issuer);
      findings.add("unknown-issuer", () => [
        `the head of ${describeAgent({ id })}${formatHeadFile(head)} was saved under the issuer ${quoteText(issuer)}, ` +
          "but no trusted key has that issuer",
      ]);
    }
  }
}
