// Reads a directory bucket. The directory may be untrusted evidence, so by default no link may lead out of it.
import { closeSync, constants, existsSync, fstatSync, lstatSync, openSync, read, readSync, type Stats } from "node:fs";
import { opendir } from "node:fs/promises";
import { basename, join, sep } from "node:path";
import { promisify } from "node:util";
import type { BucketEntry, BucketGetOptions, BucketListOptions, BucketObject } from "../../buckets/bucket.ts";
import { compareKeys, isValidKey, STAGING_DIRECTORY } from "../../buckets/keys.ts";
import { isInsideDirectory, resolveRealPath } from "../directories.ts";
import { decodeFileName, toFileSystemPath } from "../file-names.ts";
import { CHUNK_SIZE, createFileError, createFileTruncatedError, isSystemResourceError } from "../files.ts";

export interface DirectorySettings {
  /** An absolute path, escaped by `escapeFileName`. */
  root: string;
  /** For an audit's sources, where more files can only add evidence. It also lists the staging directory. */
  followsExternalLinks: boolean;
}

const PAGE_SIZE = 1000;
/** Without O_NONBLOCK, opening a FIFO would block until it has a writer. */
const READ_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK;

export const hasErrorCode = (error: unknown, ...codes: string[]): boolean =>
  codes.includes((error as NodeJS.ErrnoException).code ?? "");

export const isNotFoundError = (error: unknown): boolean => hasErrorCode(error, "ENOENT", "ENOTDIR", "ENAMETOOLONG");

export const computeEtag = ({ ino, mtimeMs, size }: Stats): string => `${ino}-${mtimeMs}-${size}`;

const isInsideRoot = (root: string, realPath: string): boolean => isInsideDirectory(realPath, resolveRealPath(root));

function openFile({ root, followsExternalLinks }: DirectorySettings, key: string): number {
  const path = root + sep + key;
  try {
    // O_NOFOLLOW covers only the last segment, and Windows lacks it.
    if (constants.O_NOFOLLOW && (followsExternalLinks || !key.includes("/")))
      return openSync(toFileSystemPath(path), READ_FLAGS | constants.O_NOFOLLOW);
  } catch (error) {
    if (!hasErrorCode(error, "ELOOP", "EMLINK")) throw error;
  }
  if (lstatSync(toFileSystemPath(path)).isSymbolicLink() && !existsSync(toFileSystemPath(path)))
    throw createFileError(path, Object.assign(new Error("it is a broken symbolic link"), { code: "ENOENT" }));
  const realPath = resolveRealPath(path);
  if (!followsExternalLinks && !isInsideRoot(root, realPath))
    throw new Error("it is a symbolic link to a path outside the directory");
  return openSync(toFileSystemPath(realPath), READ_FLAGS);
}

/** Closes `descriptor` when the iteration ends. */
async function* readChunks(descriptor: number, path: string, start: number, end: number, signal?: AbortSignal) {
  try {
    for (let position = start; position < end; ) {
      signal?.throwIfAborted();
      const buffer = Buffer.allocUnsafeSlow(Math.min(CHUNK_SIZE, end - position));
      const { bytesRead } = await promisify(read)(descriptor, buffer, 0, buffer.length, position);
      if (bytesRead === 0) throw createFileTruncatedError(path);
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } catch (error) {
    throw signal?.aborted ? error : createFileError(path, error);
  } finally {
    closeSync(descriptor);
  }
}

export async function readFileObject(
  settings: DirectorySettings,
  key: string,
  { range, signal }: BucketGetOptions,
): Promise<BucketObject | undefined> {
  signal?.throwIfAborted();
  if (!isValidKey(key)) return undefined;
  const path = settings.root + sep + key;
  let descriptor: number | undefined;
  try {
    descriptor = openFile(settings, key);
    const stats = fstatSync(descriptor);
    if (stats.isDirectory()) return undefined;
    if (!stats.isFile()) throw new Error("it is not a regular file");
    const { size } = stats;
    const start = Math.min(range?.offset ?? 0, size);
    const length = Math.min(range?.length ?? size, size - start);
    if (length > CHUNK_SIZE) {
      const body = readChunks(descriptor, path, start, start + length, signal);
      descriptor = undefined;
      return { size, etag: computeEtag(stats), body };
    }
    // For a small file, a round trip to the thread pool takes longer than the read.
    const body = Buffer.allocUnsafeSlow(length);
    if (readSync(descriptor, body, 0, length, start) < length) throw createFileTruncatedError(path);
    return { size, etag: computeEtag(stats), body };
  } catch (error) {
    if (isNotFoundError(error)) return undefined;
    throw createFileError(path, error);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The keys directly under `parentKey`, sorted. A subdirectory's key ends in "/", so it sorts as its contents do. */
async function readChildKeys(root: string, parentKey: string, shouldTraverseLink: (path: string) => boolean) {
  const path = root + sep + parentKey;
  const keys: string[] = [];
  for await (const entry of await opendir(toFileSystemPath(path), { encoding: "latin1", bufferSize: PAGE_SIZE })) {
    const name = decodeFileName(entry.name);
    const isDirectory = entry.isDirectory() || (entry.isSymbolicLink() && shouldTraverseLink(path + name));
    keys.push(parentKey + name + (isDirectory ? "/" : ""));
  }
  return keys.sort(compareKeys);
}

/** Nothing is skipped silently: a subdirectory or link that cannot be read is listed as a key whose `get` rejects. */
export async function* listFiles(
  { root, followsExternalLinks }: DirectorySettings,
  { prefix = "", startAfter = "", signal }: BucketListOptions,
): AsyncGenerator<BucketEntry[]> {
  const linkTargets = new Set<string>();
  const shouldTraverseLink = (path: string): boolean =>
    existsSync(toFileSystemPath(`${path}/.`)) && (followsExternalLinks || isInsideRoot(root, resolveRealPath(path)));
  let page: BucketEntry[] = [];

  async function* visitDirectory(parentKey: string, ancestors: string[]): AsyncGenerator<BucketEntry[]> {
    signal?.throwIfAborted();
    let keys: string[] = [];
    let realPath = "";
    try {
      realPath = resolveRealPath(root + sep + parentKey);
      // A directory is listed under its own name and through at most one link, which bounds cycles and webs of links.
      const isLink = parentKey !== "" && realPath !== join(ancestors.at(-1) ?? "", basename(parentKey));
      if (ancestors.includes(realPath) || (isLink && linkTargets.has(realPath))) return;
      if (isLink) linkTargets.add(realPath);
      keys = await readChildKeys(root, parentKey, shouldTraverseLink);
    } catch (error) {
      if (hasErrorCode(error, "ENOENT")) return;
      if (parentKey === "" || isSystemResourceError(error)) throw createFileError(root + sep + parentKey, error);
      keys = [parentKey.slice(0, -1)];
    }
    for (const key of keys) {
      if (key === `${STAGING_DIRECTORY}/` && !followsExternalLinks) continue;
      const isInRange = key.startsWith(prefix) && compareKeys(key, startAfter) > 0;
      if (key.endsWith("/")) {
        if (isInRange || prefix.startsWith(key) || startAfter.startsWith(key))
          yield* visitDirectory(key, [...ancestors, realPath]);
      } else if (isInRange && page.push({ key }) === PAGE_SIZE) {
        yield page;
        page = [];
      }
    }
  }
  yield* visitDirectory("", []);
  if (page.length > 0) yield page;
}
