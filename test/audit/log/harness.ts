// Archives for audits: honest ones from the archiver, and forged ones signed with node:crypto.
import { createHash, sign } from "node:crypto";
import { createMemoryStore, ORIGIN, runArchive } from "../../ledger/archive/harness.ts";
import { auditSources } from "../../support/archives.ts";
import { toText } from "../../support/common.ts";
import { createMemoryBucket } from "../../support/memory-bucket.ts";
import { computeMerkleRoot } from "../../support/merkle.ts";
import { ISSUER } from "../../support/records.ts";

export function signCheckpoint(receipts, { key = ISSUER, origin = ORIGIN } = {}) {
  const root = computeMerkleRoot(receipts.map(({ receipt_hash }) => receipt_hash));
  const text = `${origin}\n${receipts.length}\n${Buffer.from(root).toString("base64")}\n`;
  const rawKey = Buffer.from(key.spki, "base64").subarray(-32);
  const keyId = createHash("sha256").update(`${origin}\n\x01`).update(rawKey).digest().subarray(0, 4);
  const signature = Buffer.concat([keyId, sign(null, Buffer.from(text), key.privateKey)]);
  return `${text}\n— ${origin} ${signature.toString("base64")}\n`;
}

/** `addBatch(agents)` seals a receipt for each letter, runs the archiver, and resolves to the new checkpoint. */
export function createArchive() {
  const [store, bucket] = [createMemoryStore(), createMemoryBucket()];
  return {
    store,
    bucket,
    addBatch: async (agents, { members = {}, ...options } = {}) =>
      (await runArchive(store.addReceipts(agents, members), bucket, options)).checkpoint,
    read: (key) => toText(bucket.objects.get(key)),
    write: (key, content) => bucket.objects.set(key, new Uint8Array(Buffer.from(content))),
    /** Deletes every object whose key starts with one of `prefixes`. */
    remove(...prefixes) {
      for (const key of bucket.objects.keys())
        if (prefixes.some((prefix) => key.startsWith(prefix))) bucket.objects.delete(key);
    },
    audit: (options = {}) => auditSources([bucket], { jobs: 1, ...options }),
  };
}
