// A bucket on a Cloudflare R2 binding.
import { raceWithSignal, raceWithTimeout } from "../core/abort.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../core/errors.ts";
import { checkPropertyNames } from "../core/options.ts";
import { SystemResourceError } from "../core/read-errors.ts";
import type { Bucket, BucketObject, BucketPutOptions } from "./bucket.ts";
import { assertValidKey, isDirectoryMarker, isValidKey, normalizePrefix, STAGING_DIRECTORY } from "./keys.ts";
import { uploadBody } from "./multipart.ts";
import { DEFAULT_MAX_ATTEMPTS, retryWithBackoff } from "./retry.ts";

interface R2Metadata {
  key: string;
  size: number;
  etag: string;
  customMetadata?: Record<string, string>;
}

/** The members of `R2Bucket` that are used, so that this package needs no Workers types. */
export interface R2Binding {
  head(key: string): Promise<R2Metadata | null>;
  get(key: string, options?: object): Promise<(R2Metadata & { body: ReadableStream }) | null>;
  put(key: string, value: Uint8Array | ReadableStream, options?: object): Promise<R2Metadata | null>;
  delete(keys: string | string[]): Promise<void>;
  list(options?: object): Promise<{ objects: R2Metadata[]; truncated: boolean; cursor?: string }>;
  createMultipartUpload(key: string): Promise<{
    uploadPart(partNumber: number, value: Uint8Array): Promise<{ etag: string }>;
    complete(parts: { partNumber: number; etag: string }[]): Promise<unknown>;
    abort(): Promise<void>;
  }>;
}

const TIMEOUT_MS = 60_000;
const COPY_TIMEOUT_PER_PART_MS = 2000;
/** InternalError, ServiceUnavailable, ClientDisconnect, and TooManyRequests for concurrent writes to one key. */
const RETRYABLE_CODES = ["10001", "10043", "10054", "10058"];

/** A binding's error message ends with R2's code. One without a code is a timeout or a lost connection. */
function isRetryable(error: unknown): boolean {
  const code = /\((\d+)\)$/.exec(String(error))?.[1];
  return code === undefined || RETRYABLE_CODES.includes(code);
}

async function* readChunks(stream: ReadableStream, signal: AbortSignal | undefined): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  const readChunk = () => raceWithSignal(raceWithTimeout(reader.read(), TIMEOUT_MS), signal);
  try {
    for (let result = await readChunk(); !result.done; result = await readChunk()) yield result.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}

export function createR2Bucket(binding: R2Binding, options: { prefix?: string | undefined } = {}): Bucket {
  if (typeof binding?.createMultipartUpload !== "function")
    throw createInvalidArgumentError("binding must be an R2 bucket binding; see r2_buckets in wrangler.jsonc");
  checkPropertyNames(options, ["prefix"], "options");
  const prefix = normalizePrefix(options.prefix ?? "");
  const name = `r2:${prefix.slice(0, -1)}`;
  const getStagingPrefix = (key: string): string => `${prefix}${STAGING_DIRECTORY}/${key}/`;

  /** Returns a function that sends a request with a timeout and retries, and names `key` in its error. */
  const createSender =
    (verb: "read" | "write" | "delete", key: string, signal: AbortSignal | undefined) =>
    <Result>(operation: (attempt: number) => Promise<Result>, timeoutMs = TIMEOUT_MS): Promise<Result> =>
      retryWithBackoff((attempt) => raceWithSignal(raceWithTimeout(operation(attempt), timeoutMs), signal), {
        maxAttempts: DEFAULT_MAX_ATTEMPTS,
        isRetryable,
        signal,
      }).catch((cause) => {
        signal?.throwIfAborted();
        const reason = `cannot ${verb} r2:${prefix}${key}: ${cause?.message}`;
        throw verb === "read"
          ? new SystemResourceError(reason, { cause })
          : new ReceiptHashError("store-failed", reason, {}, { cause });
      });

  async function* listObjects(keyPrefix: string, startAfter: string | undefined, signal: AbortSignal | undefined) {
    const send = createSender("read", "", signal);
    for (let position: object | undefined = { startAfter }; position; ) {
      const request: object = { prefix: keyPrefix, ...position };
      const page = await send(() => binding.list(request));
      yield page.objects;
      position = page.truncated ? { cursor: page.cursor } : undefined;
    }
  }

  function putObject(key: string, body: BucketObject["body"], { ifAbsent, ifMatch, signal }: BucketPutOptions) {
    const send = createSender("write", key, signal);
    const onlyIf = ifAbsent ? { etagDoesNotMatch: "*" } : ifMatch === undefined ? undefined : { etagMatches: ifMatch };
    const writeId = crypto.randomUUID();
    const putConditionally = (getValue: () => Promise<Uint8Array | ReadableStream>, timeoutMs?: number) =>
      send(async (attempt) => {
        if (await binding.put(prefix + key, await getValue(), { onlyIf, customMetadata: { writeId } })) return true;
        // An earlier attempt may have succeeded although its response was lost.
        return attempt > 1 && (await binding.head(prefix + key))?.customMetadata?.writeId === writeId;
      }, timeoutMs);

    return uploadBody(body, {
      maxConcurrentParts: 2,
      putSinglePart: (bytes) => putConditionally(async () => bytes),
      // A binding cannot complete a multipart upload conditionally, so it goes to a staging key and is then copied.
      async createUpload() {
        const stagingKey = getStagingPrefix(key) + writeId;
        const upload = await send(() => binding.createMultipartUpload(stagingKey));
        const readStagedBody = async (): Promise<ReadableStream> => {
          const staged = await binding.get(stagingKey);
          if (!staged) throw new Error("the staged upload was deleted");
          return staged.body;
        };
        return {
          uploadPart: async (partNumber, bytes) => (await send(() => upload.uploadPart(partNumber, bytes))).etag,
          async complete(etags) {
            try {
              await send(() => upload.complete(etags.map((etag, index) => ({ partNumber: index + 1, etag }))));
              return await putConditionally(readStagedBody, TIMEOUT_MS + etags.length * COPY_TIMEOUT_PER_PART_MS);
            } finally {
              await createSender("delete", key, undefined)(() => binding.delete(stagingKey));
            }
          },
          abort: () => upload.abort(),
        };
      },
    });
  }

  return {
    name,
    async get(key, { range, signal } = {}) {
      if (!isValidKey(key)) return undefined;
      return createSender(
        "read",
        key,
        signal,
      )(async () => {
        // R2 rejects a range that is empty or starts past the end, so the size is read first.
        const metadata = range && (await binding.head(prefix + key));
        if (metadata === null) return undefined;
        if (metadata && (range.length === 0 || range.offset >= metadata.size))
          return { size: metadata.size, etag: metadata.etag, body: new Uint8Array(0) };
        const object = await binding.get(prefix + key, { range });
        return object ? { size: object.size, etag: object.etag, body: readChunks(object.body, signal) } : undefined;
      });
    },
    async *list({ prefix: keyPrefix = "", startAfter, signal } = {}) {
      for await (const objects of listObjects(prefix + keyPrefix, startAfter && prefix + startAfter, signal))
        yield objects
          .map(({ key, size }) => ({ key: key.slice(prefix.length), size }))
          .filter((entry) => !isDirectoryMarker(entry) && !entry.key.startsWith(`${STAGING_DIRECTORY}/`));
    },
    async put(key, body, putOptions = {}) {
      assertValidKey(key);
      return putObject(key, body, putOptions);
    },
    async delete(key, { signal } = {}) {
      assertValidKey(key);
      const send = createSender("delete", key, signal);
      for await (const staged of listObjects(getStagingPrefix(key), undefined, signal))
        if (staged.length > 0) await send(() => binding.delete(staged.map((object) => object.key)));
      await send(() => binding.delete(prefix + key));
    },
  };
}
