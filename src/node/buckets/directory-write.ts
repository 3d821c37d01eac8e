// Writes a directory bucket. An object is written and synced in the staging directory, then linked or renamed to its key.
import { createHash, randomUUID } from "node:crypto";
import { type FileHandle, link, mkdir, open, readdir, rename, rmdir, stat, unlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { BucketObject, BucketPutOptions, BucketRequestOptions } from "../../buckets/bucket.ts";
import { assertValidKey, STAGING_DIRECTORY } from "../../buckets/keys.ts";
import { iterateBody } from "../../buckets/objects.ts";
import { isBytes } from "../../core/bytes.ts";
import { ReceiptHashError } from "../../core/errors.ts";
import { Semaphore } from "../../core/semaphore.ts";
import { createDurableDirectory, syncDirectory } from "../durable.ts";
import { getErrorCause } from "../files.ts";
import { computeEtag, hasErrorCode, isNotFoundError } from "./directory-read.ts";

const CLAIM_SUFFIX = ".claim";
const MAX_CLAIM_BACKOFF_MS = 20;

/** Bounds the open descriptors and the staged files. A stream takes no slot, since it may wait for another. */
const slots = /* @__PURE__ */ new Semaphore(64);

function ignoreNotFound(error: unknown): undefined {
  if (!isNotFoundError(error)) throw error;
}

const createWriteError = (verb: string, path: string, cause: unknown): ReceiptHashError =>
  new ReceiptHashError("store-failed", `cannot ${verb} ${path}: ${getErrorCause(cause)}`, {}, { cause });

/** The staged files of one key share this prefix, so that `delete` finds those that a crash left behind. */
const getStagingPrefix = (root: string, key: string): string =>
  join(root, STAGING_DIRECTORY, createHash("sha256").update(key).digest("hex"));

async function removeStagedFiles(stagingPrefix: string, shouldRemove: (path: string) => boolean): Promise<number> {
  const directory = dirname(stagingPrefix);
  const paths = ((await readdir(directory).catch(ignoreNotFound)) ?? [])
    .map((name) => join(directory, name))
    .filter((path) => path.startsWith(stagingPrefix) && shouldRemove(path));
  for (const path of paths) await unlink(path).catch(ignoreNotFound);
  return paths.length;
}

/** Retries, because another writer removes the staging directory whenever it is empty. */
async function createStagedFile(path: string) {
  for (;;) {
    const handle = await open(path, "wx").catch((error) => {
      if (!hasErrorCode(error, "ENOENT")) throw error;
    });
    if (handle) return handle;
    await mkdir(dirname(path), { recursive: true }).catch(ignoreNotFound);
  }
}

/**
 * Compare-and-swap without a lock, so a crashed or paused writer blocks nobody. A writer links a claim, removes the other
 * writers' claims, compares, and renames its claim to `path`. Of two overlapping writers, at least one loses its claim.
 */
async function replaceIfMatch(stagedPath: string, stagingPrefix: string, path: string, etag: string): Promise<boolean> {
  const claimPath = stagedPath + CLAIM_SUFFIX;
  for (;;) {
    await link(stagedPath, claimPath);
    try {
      await removeStagedFiles(stagingPrefix, (other) => other.endsWith(CLAIM_SUFFIX) && other !== claimPath);
      const stats = await stat(path).catch(ignoreNotFound);
      if (!stats || computeEtag(stats) !== etag) return false;
      if (await rename(claimPath, path).then(() => true, ignoreNotFound)) return true;
    } finally {
      await unlink(claimPath).catch(ignoreNotFound);
    }
    await sleep(Math.random() * MAX_CLAIM_BACKOFF_MS);
  }
}

export async function writeFileObject(
  root: string,
  key: string,
  body: BucketObject["body"],
  { ifAbsent, ifMatch, signal }: BucketPutOptions,
): Promise<boolean> {
  assertValidKey(key);
  const path = join(root, key);
  const stagingPrefix = getStagingPrefix(root, key);
  const stagedPath = `${stagingPrefix}.${randomUUID()}`;
  // Applied to each file operation, so that an error from `body` or `signal` reaches the caller unchanged.
  const throwWriteError = (cause: unknown): never => {
    throw createWriteError("write", path, cause);
  };
  const commit = async (handle: FileHandle): Promise<boolean> => {
    // Inode numbers are reused and the kernel's timestamps are coarse, so a precise mtime keeps etags distinct.
    const seconds = (performance.timeOrigin + performance.now()) / 1000;
    if (!ifAbsent) await handle.utimes(seconds, seconds);
    await handle.sync();
    let isStored = true;
    if (ifAbsent)
      isStored = await link(stagedPath, path).then(
        () => true,
        (error) => (hasErrorCode(error, "EEXIST") ? false : Promise.reject(error)),
      );
    else if (ifMatch !== undefined) isStored = await replaceIfMatch(stagedPath, stagingPrefix, path, ifMatch);
    else await rename(stagedPath, path);
    // Also after a failed condition: the caller may rely on the existing object, whose writer may not have synced yet.
    await syncDirectory(dirname(path));
    return isStored;
  };

  const writeObject = async (): Promise<boolean> => {
    signal?.throwIfAborted();
    await createDurableDirectory(dirname(path)).catch(throwWriteError);
    const handle = await createStagedFile(stagedPath).catch(throwWriteError);
    try {
      for await (const chunk of iterateBody(body)) {
        // Not `writeFile`, whose 512 KiB steps each wait for this thread, which may be hashing the next chunk.
        for (let offset = 0; offset < chunk.length; )
          offset += (await handle.write(chunk, offset).catch(throwWriteError)).bytesWritten;
        signal?.throwIfAborted();
      }
      return await commit(handle).catch(throwWriteError);
    } finally {
      await Promise.allSettled([handle.close(), unlink(stagedPath).finally(() => rmdir(dirname(stagedPath)))]);
    }
  };
  return isBytes(body) ? slots.runExclusive(writeObject) : writeObject();
}

/** Also removes the key's staged files, so a concurrent `put` of the same key may reject. */
export async function deleteFileObject(root: string, key: string, { signal }: BucketRequestOptions): Promise<void> {
  assertValidKey(key);
  signal?.throwIfAborted();
  const path = join(root, key);
  const release = await slots.acquire();
  try {
    if ((await removeStagedFiles(getStagingPrefix(root, key), () => true)) > 0) {
      await syncDirectory(join(root, STAGING_DIRECTORY)).catch(ignoreNotFound);
      await Promise.allSettled([rmdir(join(root, STAGING_DIRECTORY))]);
    }
    await unlink(path).catch(ignoreNotFound);
    await syncDirectory(dirname(path)).catch(ignoreNotFound);
  } catch (error) {
    throw createWriteError("delete", path, error);
  } finally {
    release();
  }
}
