// The storage contract for content and archives: immutable objects under string keys, with conditional writes.

export interface BucketRequestOptions {
  signal?: AbortSignal | undefined;
}

export interface BucketGetOptions extends BucketRequestOptions {
  /** Reads only these bytes. A range that extends past the end of the object is truncated. */
  range?: { offset: number; length: number } | undefined;
}

export interface BucketObject {
  /** The size of the whole object in bytes, whatever `range` was requested. */
  size: number;
  /** An opaque version for `ifMatch`. Read-only buckets may omit it. */
  etag?: string | undefined;
  /** The caller owns the bytes. It must finish or cancel an iteration, which may hold a descriptor or a connection. */
  body: Uint8Array | AsyncIterable<Uint8Array>;
}

export interface BucketListOptions extends BucketRequestOptions {
  prefix?: string | undefined;
  /** Lists only the keys that sort after this one. */
  startAfter?: string | undefined;
}

export interface BucketEntry {
  key: string;
  /** In bytes. Omitted where it would cost a request for each key. */
  size?: number | undefined;
  /** If the listing has it. A resume file uses it to detect an object that was replaced. */
  etag?: string | undefined;
}

export interface BucketPutOptions extends BucketRequestOptions {
  /** Writes only if the key has no object. */
  ifAbsent?: boolean | undefined;
  /** Writes only if the key's object has this `etag`. */
  ifMatch?: string | undefined;
}

/** What an audit needs. Keys are relative paths with "/" separators. */
export interface ReadableBucket {
  /** Identifies the bucket in messages, such as "s3://evidence/content". It never contains a credential. */
  readonly name: string;
  /** Resolves to undefined if the key has no object. */
  get(key: string, options?: BucketGetOptions): Promise<BucketObject | undefined>;
  /** Yields pages of entries, in ascending order of the keys' UTF-8 bytes. */
  list(options?: BucketListOptions): AsyncIterable<BucketEntry[]>;
}

export interface Bucket extends ReadableBucket {
  /**
   * Stores an object atomically and durably: a reader sees all of it or none, and nothing is stored if `body` throws.
   * Resolves to false, and stores nothing, if a condition in `options` does not hold.
   */
  put(key: string, body: Uint8Array | AsyncIterable<Uint8Array>, options?: BucketPutOptions): Promise<boolean>;
  /** Deletes every version of the object, or rejects. A key with no object is not an error. */
  delete(key: string, options?: BucketRequestOptions): Promise<void>;
}
