// The receipts that the ledger's benchmarks seal.
import { createProfile, type LedgerDraft, saltedProfile } from "receipt-hash";
import { Random } from "../random.ts";
import { generateText, type Script } from "../texts.ts";

export const SALT_KEY = new Random(5).nextBytes(32);

export type Draft = LedgerDraft & { input: string; output: object };

const [TEXT, JSON_VALUE] = [createProfile("text"), createProfile("json")];
const SALTED = {
  inputProfile: saltedProfile("text", { key: SALT_KEY, info: "input" }),
  outputProfile: saltedProfile("json", { key: SALT_KEY, info: "output" }),
};

export interface DraftShape {
  isSalted?: boolean;
  /** Gives each draft a UUID, which the ledger must check. */
  hasId?: boolean;
  agentCount?: number;
  /** The length of the input. The output is a third of that. */
  length?: number;
  script?: Script;
}

/** Returns a function that gives one draft after another. By default each has about 2 kB of content. */
export function createDraftGenerator({
  isSalted = false,
  hasId = false,
  agentCount: agents = 1,
  length = 1700,
  script = "english",
}: DraftShape = {}): () => Draft {
  const random = new Random(4);
  const contents = Array.from({ length: 64 }, () => ({
    input: generateText(script, length, random),
    output: {
      decision: random.pick(["approve", "refer", "decline"]),
      confidence: random.nextInteger(1, 999) / 1000,
      reasons: Array.from({ length: 4 }, () => ({
        code: random.nextHex(6),
        text: generateText(script, length / 16, random),
      })),
    },
  }));
  let count = 0;
  return () => ({
    id: hasId ? crypto.randomUUID() : undefined,
    agent: { id: `agent-${count++ % agents}`, name: "Claims triage" },
    model: { provider: "example", name: "triage-large", version: "2026-09" },
    decision: { type: "claim_review", risk_level: "low", human_review: false },
    metadata: { region: "eu-west", latency_ms: count % 4000 },
    input: contents[count % 64].input,
    output: contents[count % 64].output,
    inputProfile: isSalted ? SALTED.inputProfile : undefined,
    outputProfile: isSalted ? SALTED.outputProfile : undefined,
  });
}

export interface Previous {
  sequence: number;
  receipt_hash: string;
}

/** A receipt without its hash and signature, given the digests of its input and output. */
export function buildBodyByHand(draft: Draft, id: string, previous: Previous | undefined, digests: string[]) {
  return {
    version: "1.0",
    id,
    type: "decision_receipt",
    sequence: (previous?.sequence ?? 0) + 1,
    agent: draft.agent,
    model: draft.model,
    decision: {
      ...draft.decision,
      input_hash: digests[0],
      output_hash: digests[1],
      input_profile: draft.inputProfile ?? TEXT,
      output_profile: draft.outputProfile ?? JSON_VALUE,
    },
    metadata: draft.metadata,
    timestamp: new Date().toISOString(),
    previous_hash: previous?.receipt_hash ?? null,
  };
}
