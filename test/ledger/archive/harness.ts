// An in-memory store that tests may edit, and assertions about an archive that do not use the archiver's code.
import { expect } from "vitest";
import { prepareSigner } from "../../../src/keys/signer.ts";
import { archiveReceipts } from "../../../src/ledger/archive/archiver.ts";
import { parseReceiptSummary } from "../../../src/ledger/store.ts";
import { toText } from "../../support/common.ts";
import { computeMerkleRoot } from "../../support/merkle.ts";
import { createReceipt, ISSUER } from "../../support/records.ts";

export const ORIGIN = "example.com/receipts";

/** `texts` has a null for each pruned receipt, so that a cursor is an index. */
export function createMemoryStore({ texts = [], state = undefined } = {}) {
  const store = {
    texts: [...texts],
    state,
    listReceipts: () => store.texts.filter(Boolean).map((text) => JSON.parse(text)),
    findHead: (agent) => store.texts.findLast((text) => text && parseReceiptSummary(text)?.agent === agent),
    /** Seals one receipt for each letter of `agents`. Its id is `idPrefix`, the agent and the sequence number. */
    addReceipts(agents, { idPrefix = "", key = ISSUER, ...members } = {}) {
      for (const agent of agents) {
        const head = JSON.parse(store.findHead(agent) ?? "null");
        const sequence = (head?.sequence ?? 0) + 1;
        const link = { sequence, previous_hash: head?.receipt_hash ?? null };
        const identity = { id: `${idPrefix}${agent}${sequence}`, agent: { id: agent } };
        store.texts.push(JSON.stringify(createReceipt({ ...identity, ...link, ...members }, key)));
      }
      return store;
    },
    async append(agents, extend) {
      for (const { text } of await extend(agents.map(store.findHead))) store.texts.push(text);
    },
    async *newest() {
      yield* [...new Set(store.listReceipts().map(({ agent }) => agent.id))].map(store.findHead);
    },
    async *readPages(cursor = "0") {
      for (let start = Number(cursor), end = store.texts.length; start < end; start += 100) {
        const pageEnd = Math.min(end, start + 100);
        const page = store.texts.slice(start, pageEnd).filter(Boolean);
        if (page.length > 0) yield { texts: page, cursor: String(pageEnd) };
      }
    },
    getArchiveState: async () => store.state,
    async setArchiveState(next) {
      store.state = next;
    },
    async pruneReceipts(cursor, select) {
      for (const [index, text] of store.texts.slice(0, Number(cursor)).entries()) {
        const summary = text && parseReceiptSummary(text);
        if (summary && select(summary) === "prune" && store.findHead(summary.agent) !== text) store.texts[index] = null;
      }
      return 0;
    },
  };
  return store;
}

export async function runArchive(store, bucket, { key = ISSUER, ...options } = {}) {
  const signer = await prepareSigner({ signer: key.privateKey });
  return archiveReceipts(store, signer, bucket, { origin: ORIGIN, ...options });
}

/** `objects` maps keys to bytes. */
export function listLoggedReceipts(objects) {
  const keys = [...objects.keys()].filter((key) => key.startsWith("receipts/")).sort();
  return keys.flatMap((key) => toText(objects.get(key)).trimEnd().split("\n")).map((line) => JSON.parse(line));
}

export const listLoggedIds = ({ objects }) => listLoggedReceipts(objects).map(({ id }) => id);

/** Asserts that each chain is in order, and that every checkpoint is of a prefix of the logged receipts. */
export function expectConsistentLog(objects) {
  const receipts = listLoggedReceipts(objects);
  const heads = new Map();
  for (const { agent, previous_hash, receipt_hash } of receipts) {
    expect(previous_hash).toBe(heads.get(agent.id) ?? null);
    heads.set(agent.id, receipt_hash);
  }
  const leaves = receipts.map(({ receipt_hash }) => receipt_hash);
  for (const [key, bytes] of objects) {
    if (!/^checkpoint(s\/\d+)?$/.test(key)) continue;
    const [, size, root] = toText(bytes).split("\n");
    expect(Number(size), key).toBeLessThanOrEqual(leaves.length);
    expect(root, key).toBe(Buffer.from(computeMerkleRoot(leaves.slice(0, Number(size)))).toString("base64"));
  }
}
