// The files of a dropped directory, as a bucket.
import type { ReadableBucket } from "../../../buckets/bucket.ts";
import { compareKeys } from "../../../buckets/keys.ts";
import type { DirectoryFiles } from "../messages.ts";
import { openBlob, readBlob } from "./blobs.ts";

export interface DirectoryBucket extends ReadableBucket {
  /** Another worker opens the same bucket from this. */
  files: DirectoryFiles;
}

export function createDirectoryBucket(files: DirectoryFiles, name = ""): DirectoryBucket {
  return {
    name,
    files,
    async get(key, { range } = {}) {
      const file = files.get(key);
      if (!file) return undefined;
      const start = Math.min(range?.offset ?? 0, file.size);
      return { size: file.size, body: range ? readBlob(file, start, start + range.length) : openBlob(file) };
    },
    async *list({ prefix = "", startAfter = "" } = {}) {
      yield Array.from(files, ([key, { size }]) => ({ key, size }))
        .filter(({ key }) => key.startsWith(prefix) && compareKeys(key, startAfter) > 0)
        .sort((a, b) => compareKeys(a.key, b.key));
    },
  };
}
