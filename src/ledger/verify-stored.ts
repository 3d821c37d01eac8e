// Verifies a store's receipts before the ledger vouches for them, by linking to one or by logging it.
import type { Digest } from "../core/digest.ts";
import { quoteText } from "../core/errors.ts";
import { yieldToEventLoop } from "../core/event-loop.ts";
import type { Engine } from "../hash/engine/engines.ts";
import { listSecrets, SecretRing } from "../keys/trust/secrets.ts";
import { KeyRing } from "../keys/trust/trust.ts";
import { resolveRules } from "../records/options.ts";
import { type RecordResult, verifyRecord } from "../records/verify.ts";
import { createDamagedError } from "./store.ts";

export interface VerifiedReceipt {
  text: string;
  id: string;
  agent: string;
  sequence: number;
  /** Its timestamp in milliseconds, or NaN. */
  time: number;
  hash: Digest;
  previous: Digest | null;
}

export interface RejectedReceipt {
  agent: string | undefined;
  problem: string;
}

/** Enough signatures to fill a batch, and few enough that writes in progress get their turns of the event loop. */
const GROUP_SIZE = 64;

function summarizeResult(text: string, result: RecordResult): VerifiedReceipt | RejectedReceipt {
  const { id, agent, link } = result.kind === "receipt" ? result : ({} as Record<string, undefined>);
  if (link?.holds && id !== undefined && agent !== undefined && Number.isSafeInteger(link.sequence)) {
    const { sequence, time, hash, previous } = link;
    return { text, id, agent, sequence: sequence as number, time, hash, previous };
  }
  const cause = Object.values(result.checks).find(({ status }) => status === "failed")?.message;
  const subject = id === undefined ? `the line ${quoteText(text)}` : `receipt ${quoteText(id)}`;
  return { agent, problem: `${subject} does not verify: ${cause ?? "it has no agent.id or no sequence"}` };
}

/** Each is checked under its embedded key, which allows key rotation. An audit decides whether that key is trusted. */
export async function verifyStoredReceipts(
  lines: string[],
  engine: Engine,
): Promise<(VerifiedReceipt | RejectedReceipt)[]> {
  const secrets = new SecretRing(listSecrets({}), engine);
  const settings = {
    ...resolveRules({}, []),
    engine,
    trust: new KeyRing([]),
    secrets,
    hints: false,
    keepsStatement: false,
  };
  const receipts: (VerifiedReceipt | RejectedReceipt)[] = [];
  for (let start = 0; start < lines.length; start += GROUP_SIZE) {
    if (start > 0) await yieldToEventLoop();
    const texts = lines.slice(start, start + GROUP_SIZE).map((line) => line.trim());
    const results = await Promise.all(texts.map((text) => verifyRecord(text, settings, {})));
    receipts.push(...results.map((result, index) => summarizeResult(texts[index], result)));
  }
  return receipts;
}

export async function verifyHead(text: string, engine: Engine): Promise<VerifiedReceipt> {
  const [receipt] = await verifyStoredReceipts([text], engine);
  if ("problem" in receipt)
    throw createDamagedError(`the newest receipt of a chain cannot be continued: ${receipt.problem}`);
  return { ...receipt, text };
}
