// A bucket whose objects are the files under one directory.
import { resolve } from "node:path";
import type { Bucket } from "../../buckets/bucket.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { escapeFileName } from "../file-names.ts";
import { listFiles, readFileObject } from "./directory-read.ts";
import { deleteFileObject, writeFileObject } from "./directory-write.ts";

export interface DirectoryBucketOptions {
  /** Reads through symbolic links that lead out of the directory. By default they are `unreadable`. */
  followsExternalLinks?: boolean | undefined;
}

/** The directory is created by the first `put`. Until then the bucket is empty. */
export function createDirectoryBucket(path: string, options: DirectoryBucketOptions = {}): Bucket {
  checkPropertyNames(options, ["followsExternalLinks"], "options");
  if (typeof path !== "string" || path === "") throw createInvalidArgumentError("path must be a non-empty string");
  const root = resolve(path);
  const settings = { root: escapeFileName(root), followsExternalLinks: options.followsExternalLinks ?? false };
  return {
    name: path,
    get: (key, options = {}) => readFileObject(settings, key, options),
    list: (options = {}) => listFiles(settings, options),
    put: (key, body, options = {}) => writeFileObject(root, key, body, options),
    delete: (key, options = {}) => deleteFileObject(root, key, options),
  };
}
