// Signs and stores checkpoints.
import type { Bucket } from "../../buckets/bucket.ts";
import { readBody } from "../../buckets/objects.ts";
import { encodeUtf8 } from "../../core/bytes.ts";
import { decodeBase64 } from "../../hash/engine/base64.ts";
import type { PreparedSigner } from "../../keys/signer.ts";
import { addSignature, type Checkpoint, formatCheckpoint, verifyCheckpointSignature } from "../../log/checkpoint.ts";
import { getCheckpointKey, NEWEST_CHECKPOINT_KEY } from "../../log/layout.ts";
import { getReceiptKey } from "../../records/receipt/seal.ts";
import type { ArchiveBucket } from "./archive-bucket.ts";

/** Each failed conditional write means that another archiver made progress. */
const MAX_WRITE_ATTEMPTS = 100;

/** Leaves `key` with `checkpoint` under this signer, or with a larger one. Earlier keys' signatures are kept. */
async function storeCheckpoint(
  archive: ArchiveBucket<Bucket>,
  key: string,
  checkpoint: Checkpoint,
  signer: PreparedSigner,
): Promise<Checkpoint> {
  const { bucket, signal } = archive;
  const publicKey = getReceiptKey(signer);
  for (let attempt = 0; attempt < MAX_WRITE_ATTEMPTS; attempt++) {
    const object = await bucket.get(key, { signal });
    const stored = object && archive.parseCheckpoint(key, await readBody(object.body));
    if (stored && stored.treeSize > checkpoint.treeSize) return checkpoint;
    let next = checkpoint;
    if (stored?.treeSize === checkpoint.treeSize) {
      if (stored.text !== checkpoint.text) throw archive.createMismatchError(`${key} has another origin or root hash`);
      const status = await verifyCheckpointSignature(stored, publicKey, archive.engine);
      if (status === "valid") return stored;
      if (status === "absent") next = stored;
    }
    if ((await verifyCheckpointSignature(next, publicKey, archive.engine)) !== "valid")
      next = addSignature(next, publicKey, decodeBase64(await signer.sign(next.text)));
    if (object && object.etag === undefined) throw archive.createMismatchError("its get() returns no etag");
    const condition = object ? { ifMatch: object.etag } : { ifAbsent: true };
    if (await bucket.put(key, encodeUtf8(formatCheckpoint(next)), { ...condition, signal })) return next;
  }
  throw archive.createMismatchError(`${MAX_WRITE_ATTEMPTS} conditional writes of ${key} were refused`);
}

/** All that `checkpoint` covers must be stored already. Resolves to the signed checkpoint. */
export async function publishCheckpoint(
  archive: ArchiveBucket<Bucket>,
  checkpoint: Checkpoint,
  signer: PreparedSigner,
): Promise<Checkpoint> {
  const signed = await storeCheckpoint(archive, getCheckpointKey(checkpoint.treeSize), checkpoint, signer);
  return storeCheckpoint(archive, NEWEST_CHECKPOINT_KEY, signed, signer);
}
