// Agents. The same id under two issuers is two agents.
import { quoteText } from "../../core/errors.ts";
import { toMapKey } from "../../core/map-key.ts";

export interface ChainAgent {
  /** Null for receipts that name no agent. */
  id: string | null;
  issuer?: string | undefined;
}

export function describeAgent({ id, issuer }: ChainAgent): string {
  const name = id === null ? "an unnamed agent" : `agent ${quoteText(id)}`;
  return issuer === undefined ? name : `${name} of ${quoteText(issuer)}`;
}

/** Assigns consecutive indexes to distinct agents. */
export class AgentTable {
  private readonly ids: (string | null)[] = [];
  private readonly agentIssuers: (string | undefined)[] = [];
  private readonly indexesByIssuer = new Map<string | undefined, Map<string | null, number>>();

  get issuers(): (string | undefined)[] {
    return [...this.indexesByIssuer.keys()];
  }

  get(agent: number): ChainAgent {
    return { id: this.ids[agent], issuer: this.agentIssuers[agent] };
  }

  getIssuer(agent: number): string | undefined {
    return this.agentIssuers[agent];
  }

  intern(id: string | null, issuer: string | undefined): number {
    const agent = this.find(id, issuer);
    if (agent !== undefined) return agent;
    const indexes = this.indexesByIssuer.get(issuer) ?? new Map();
    this.indexesByIssuer.set(issuer, indexes.set(id && toMapKey(id), this.ids.length));
    this.agentIssuers.push(issuer);
    return this.ids.push(id) - 1;
  }

  /** Returns the agents that one from a heads file may be. If only one side names an issuer, the id alone decides. */
  findCandidates({ id, issuer }: ChainAgent): number[] {
    const exactMatch = this.find(id, issuer);
    if (exactMatch !== undefined) return [exactMatch];
    return (issuer === undefined ? this.issuers : [undefined]).flatMap((candidate) => this.find(id, candidate) ?? []);
  }

  private find(id: string | null, issuer: string | undefined): number | undefined {
    return this.indexesByIssuer.get(issuer)?.get(id && toMapKey(id));
  }
}
