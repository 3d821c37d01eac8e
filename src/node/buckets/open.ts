import { opendirSync } from "node:fs";
import type { Bucket } from "../../buckets/bucket.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { runFileOperation } from "../files.ts";
import { createDirectoryBucket } from "./directory.ts";
import { createS3Bucket } from "./s3.ts";

export const isS3Url = (location: string): boolean => /^s3:\/\//i.test(location);

/** Opens a directory or an `s3://` URL. With `mustExist`, a missing directory is an error instead of an empty bucket. */
export function openBucket(location: string, { mustExist = false, followsExternalLinks = false } = {}): Bucket {
  if (isS3Url(location)) return createS3Bucket(location);
  const scheme = /^([a-z][a-z\d+.-]+):\/\//i.exec(location)?.[1];
  if (scheme) throw createInvalidArgumentError(`a bucket is a directory or an s3:// URL, not a ${scheme}:// URL`);
  if (mustExist) runFileOperation(location, () => opendirSync(location).closeSync());
  return createDirectoryBucket(location, { followsExternalLinks });
}
