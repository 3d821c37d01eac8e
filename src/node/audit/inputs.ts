// Turns the paths, URLs, buckets and streams that a caller gives into the audit's inputs.
import { statSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import type { BucketInput, Input } from "../../audit/sources/input.ts";
import type { ReadableBucket } from "../../buckets/bucket.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { hasMethod } from "../../hash/sources.ts";
import { isS3Url, openBucket } from "../buckets/open.ts";
import { openRandomAccessFile } from "../buckets/platform.ts";
import { resolveRealPath } from "../directories.ts";
import { escapeFileName, toFileSystemPath } from "../file-names.ts";
import { getInputStats, readInputChunks } from "../files.ts";

/** A path, an `s3://` URL, "-" for standard input, a bucket, or a stream of bytes such as a store's `read()`. */
export type InputLocation = string | ReadableBucket | AsyncIterable<Uint8Array> | ReadableStream<Uint8Array>;

export interface InputOptions {
  signal?: AbortSignal | undefined;
  /** Sources follow links that lead out of their directory. Content does not. */
  followsExternalLinks?: boolean;
}

/** Returns the real path in the form of `Input.path`, also for a file that does not exist yet. */
export function resolveInputPath(path: string): string {
  try {
    return resolveRealPath(path).replaceAll(sep, "/");
  } catch {
    const directory = dirname(resolve(path));
    return directory === resolve(path) ? directory : `${resolveInputPath(directory)}/${basename(path)}`;
  }
}

function getFileSize(path: string): number {
  try {
    return statSync(toFileSystemPath(path)).size;
  } catch {
    // Reading the file reports the cause.
    return 0;
  }
}

function createBucketInput(bucket: ReadableBucket): BucketInput {
  return { name: bucket.name, bucket, prefix: String(bucket.name).replace(/\/*$/, "/") };
}

function openDirectoryInput(name: string, followsExternalLinks: boolean): BucketInput {
  const root = escapeFileName(resolve(name)) + sep;
  return {
    name,
    path: resolveInputPath(name),
    bucket: openBucket(name, { mustExist: true, followsExternalLinks }),
    prefix: join(name, "x").slice(0, -1),
    localFiles: {
      getSize: (key) => getFileSize(root + key),
      openRandomAccess: (key) => openRandomAccessFile(root + key),
    },
  };
}

export function openInput(location: InputLocation, { signal, followsExternalLinks = false }: InputOptions = {}): Input {
  if (typeof location !== "string") {
    if (hasMethod(location, "get") && hasMethod(location, "list")) return createBucketInput(location as ReadableBucket);
    if (!(Symbol.asyncIterator in Object(location)))
      throw createInvalidArgumentError("a source must be a path, an s3:// URL, a bucket or a stream of bytes");
    return { name: "stream", size: undefined, isFound: true, open: () => location as AsyncIterable<Uint8Array> };
  }
  if (isS3Url(location)) {
    const input = createBucketInput(openBucket(location));
    return { ...input, path: input.prefix.slice(0, -1) };
  }
  const stats = getInputStats(location);
  if (stats?.isDirectory()) return openDirectoryInput(location, followsExternalLinks);
  if (!stats?.isFile()) return { name: location, size: undefined, open: () => readInputChunks(location, { signal }) };
  return {
    name: location,
    path: resolveInputPath(location),
    size: stats.size,
    open: () => readInputChunks(location, { size: stats.size }),
    openRandomAccess: () => openRandomAccessFile(location),
  };
}
