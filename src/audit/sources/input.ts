// The inputs of an audit, whether they are given as sources or as content.

import type { BucketObject, ReadableBucket } from "../../buckets/bucket.ts";
import { ContainerBucket, openContainerBucket, type StoredFile } from "../../buckets/container.ts";
import type { DecompressionLimit } from "../../buckets/decompression-limit.ts";
import { readBody } from "../../buckets/objects.ts";
import { CHUNK_SIZE, type FileBytes, type Platform, type RandomAccessFile } from "../../buckets/platform.ts";
import { ReceiptHashError } from "../../core/errors.ts";

interface NamedInput {
  /** As the user gave it. */
  name: string;
  /** The real path or the URL, with "/" separators. Inputs overlap if the path of one extends that of another. */
  path?: string | undefined;
}

/** A file, a pipe or a stream. */
export interface FileInput extends NamedInput, StoredFile {
  /** Undefined for a pipe or a stream. */
  size: number | undefined;
  /** Set if the user did not name it, as for the export of a ledger's store. */
  isFound?: boolean;
  /** Set if the caller has opened it as a container, which then need not be listed again. */
  container?: ContainerBucket | undefined;
}

/** A directory, a remote bucket or an opened container. */
export interface BucketInput extends NamedInput {
  bucket: ReadableBucket;
  /** What precedes a key in messages, such as "content/" or "archive.zip:". */
  prefix: string;
  /** Set for a local directory, whose listing has no sizes and whose containers need no temporary copy. */
  localFiles?: { getSize(key: string): number; openRandomAccess(key: string): RandomAccessFile } | undefined;
}

export type Input = FileInput | BucketInput;

/** A bucket in which content is looked up. */
export interface ContentRoot extends BucketInput {
  /** The input that it is, or that it is nested in. */
  input: Input;
  /** The keys that lead from `input` to a nested container. */
  nestedKeys: string[];
}

/** One object of a bucket, as a file. */
export class BucketFile implements FileInput {
  readonly parent: BucketInput;
  readonly key: string;
  readonly size: number | undefined;
  private prefetched: Promise<Uint8Array> | undefined;

  constructor(parent: BucketInput, key: string, size: number | undefined) {
    this.parent = parent;
    this.key = key;
    this.size = size;
  }

  get name(): string {
    return this.parent.prefix + this.key;
  }

  get path(): string {
    return `${this.parent.path}/${this.key}`;
  }

  get openRandomAccess(): StoredFile["openRandomAccess"] {
    const { localFiles } = this.parent;
    return localFiles && (() => localFiles.openRandomAccess(this.key));
  }

  /** Starts the request for a small remote object, so that its latency overlaps that of the objects before it. */
  prefetch(signal: AbortSignal | undefined): void {
    const isRemote = !this.parent.localFiles && !(this.parent.bucket instanceof ContainerBucket);
    if (!isRemote || this.size === undefined || this.size > CHUNK_SIZE) return;
    this.prefetched = this.requestBody(signal).then(readBody);
    // `open` reports the error.
    this.prefetched.catch(() => {});
  }

  open(signal?: AbortSignal): Promise<FileBytes> {
    const body = this.prefetched ?? this.requestBody(signal);
    this.prefetched = undefined;
    return body;
  }

  private async requestBody(signal: AbortSignal | undefined): Promise<BucketObject["body"]> {
    const object = await this.parent.bucket.get(this.key, { signal });
    if (!object) throw new ReceiptHashError("unreadable", "the file was removed after it was listed");
    return object.body;
  }
}

export function createContainerInput(bucket: ContainerBucket, path: string | undefined): BucketInput {
  return { name: bucket.name, path, bucket, prefix: `${bucket.name}:` };
}

/** Opens a file as a container. The caller closes it. */
export async function openContainerInput(
  file: FileInput,
  platform: Platform,
  outerLimit?: DecompressionLimit,
): Promise<BucketInput & { bucket: ContainerBucket }> {
  const bucket = file.container ?? (await openContainerBucket(file, platform, outerLimit));
  return { ...createContainerInput(bucket, file.path), bucket };
}

/** Opens a content input, or with `nestedKeys` a container inside it. The caller closes a ContainerBucket. */
export async function openContentRoot(input: Input, nestedKeys: string[], platform: Platform): Promise<ContentRoot> {
  let root: BucketInput = "bucket" in input ? input : await openContainerInput(input, platform);
  for (const key of nestedKeys) {
    const parent = root;
    // A nested container is copied when it is opened.
    root = await openContainerInput(new BucketFile(parent, key, undefined), platform).finally(() =>
      closeBucket(parent.bucket),
    );
  }
  return { ...root, input, nestedKeys };
}

export function closeBucket(bucket: ReadableBucket): void {
  if (bucket instanceof ContainerBucket) bucket.close();
}

/** Content in a damaged container could be checked only in part. */
export function assertUndamaged(bucket: ReadableBucket): void {
  if (bucket instanceof ContainerBucket && bucket.damage)
    throw new ReceiptHashError("unreadable", `cannot read ${bucket.name}: ${bucket.damage.message}`);
}
