// Creates the proof that one receipt is in an archive's log.
import type { ReadableBucket } from "../../buckets/bucket.ts";
import { hasObject, readObject } from "../../buckets/objects.ts";
import { createInvalidArgumentError, quoteText, ReceiptHashError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { encodeBase64 } from "../../hash/engine/base64.ts";
import { type Checkpoint, parseCheckpoint } from "../../log/checkpoint.ts";
import { getCheckpointKey, getTimestampKey } from "../../log/layout.ts";
import { verifyInclusion } from "../../log/merkle-proofs.ts";
import { formatTlogProof } from "../../log/tlog-proof.ts";
import { PROOF_FORMAT, PROOF_VERSION, type Proof } from "../../records/proof/format.ts";
import { CONTENT_ID_PATTERN } from "../../records/receipt/events.ts";
import { verifyStoredReceipts } from "../verify-stored.ts";
import { ArchiveBucket, type ArchiveCallOptions } from "./archive-bucket.ts";
import { findLoggedReceipts, type LoggedReceipt } from "./segments.ts";
import { findFirstTimestamp } from "./timestamps.ts";

export interface ProofOptions extends ArchiveCallOptions {
  /** The ledger's content bucket, to disclose the receipt's input, output and salt key. */
  content?: ReadableBucket | undefined;
  /** The checkpoint to prove against. The default is the first timestamped one with the receipt, or else the newest. */
  checkpoint?: string | undefined;
}

/** In base64, both sides and a receipt of the maximum size must fit in one record, or the proof would not verify. */
const MAX_CONTENT_BYTES = 16 * 1024 * 1024;

async function findReceipt(archive: ArchiveBucket, { treeSize }: Checkpoint, id: string): Promise<LoggedReceipt> {
  for await (const receipt of findLoggedReceipts(archive, treeSize, id)) return receipt;
  throw createInvalidArgumentError(
    `receipt ${quoteText(id)} is not among the ${treeSize} in the log of ${archive.bucket.name}; a new receipt is logged by the next archiving run`,
  );
}

async function selectCheckpoint(
  archive: ArchiveBucket,
  { id, leafIndex }: LoggedReceipt,
  newest: Checkpoint,
  requested: Checkpoint | undefined,
): Promise<{ checkpoint: Checkpoint; response: Uint8Array | undefined }> {
  if (requested && requested.treeSize <= leafIndex)
    throw createInvalidArgumentError(
      `receipt ${quoteText(id)} is leaf ${leafIndex}, so it was logged after the given checkpoint of size ${requested.treeSize}`,
    );
  const { treeSize, response } = requested
    ? { treeSize: requested.treeSize, response: await archive.read(getTimestampKey(requested.treeSize)) }
    : ((await findFirstTimestamp(archive, leafIndex)) ?? { treeSize: newest.treeSize });
  const key = getCheckpointKey(treeSize);
  const checkpoint = treeSize === newest.treeSize ? newest : await archive.readCheckpoint(key);
  if (!checkpoint) throw archive.createMismatchError(`it has no ${key}`);
  if (requested && requested.text !== checkpoint.text)
    throw archive.createMismatchError(`its ${key} has another origin or root hash than the given checkpoint`);
  return { checkpoint, response };
}

/** Omits what the bucket lacks, and all of an erased receipt's content, even if its deletion is unfinished. */
async function readContent(
  bucket: ReadableBucket,
  id: string,
  signal: AbortSignal | undefined,
): Promise<Partial<Proof>> {
  if (!CONTENT_ID_PATTERN.test(id) || (await hasObject(bucket, `${id}.tombstone`, signal))) return {};
  const members: Partial<Proof> = {};
  for (const [member, suffix] of [
    ["input", "input"],
    ["output", "output"],
    ["saltKey", "salt-key"],
  ] as const) {
    const bytes = await readObject(bucket, `${id}.${suffix}`, { signal, maxBytes: MAX_CONTENT_BYTES }).catch(
      (error) => {
        if (error?.code !== "too-large") throw error;
        throw new ReceiptHashError(
          "too-large",
          `${error.reason}; make the proof without content, and send the files with it`,
        );
      },
    );
    if (bytes) members[member] = encodeBase64(bytes);
  }
  return members;
}

export async function createInclusionProof(
  bucket: ReadableBucket,
  id: string,
  options: ProofOptions = {},
): Promise<Proof> {
  checkPropertyNames(options, ["content", "checkpoint", "engine", "signal"], "the options");
  if (typeof id !== "string") throw createInvalidArgumentError("id must be a string");
  if (options.checkpoint !== undefined && typeof options.checkpoint !== "string")
    throw createInvalidArgumentError("checkpoint must be the text of a checkpoint");
  const archive = new ArchiveBucket(bucket, options);
  const requested = options.checkpoint === undefined ? undefined : parseCheckpoint(options.checkpoint);

  const newest = await archive.readNewestCheckpoint();
  const receipt = await findReceipt(archive, newest, id);
  const [verified] = await verifyStoredReceipts([receipt.text], archive.engine);
  if ("problem" in verified) throw archive.createMismatchError(verified.problem);
  const { checkpoint, response } = await selectCheckpoint(archive, receipt, newest, requested);
  const index = receipt.leafIndex;
  // An older checkpoint's partial tiles may have been deleted.
  const tiles = archive.createTileReader(Math.max(newest.treeSize, checkpoint.treeSize));
  const hashes = await tiles.createInclusionProof(index, checkpoint.treeSize);
  if (!verifyInclusion(archive.hashLeaves([verified]), index, hashes, checkpoint, archive.engine))
    throw archive.createMismatchError(
      `its tiles do not prove receipt ${quoteText(id)} at leaf ${index}; run verify on it`,
    );
  return {
    format: PROOF_FORMAT,
    version: PROOF_VERSION,
    receipt: JSON.parse(receipt.text),
    tlogProof: formatTlogProof({ index, hashes, checkpoint }),
    ...(response && { timestampResponse: encodeBase64(response) }),
    ...(options.content && (await readContent(options.content, id, options.signal))),
  };
}
