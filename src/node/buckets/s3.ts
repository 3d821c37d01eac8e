// A bucket on Amazon S3, or on a compatible server that supports conditional writes.
import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type {
  Bucket,
  BucketEntry,
  BucketGetOptions,
  BucketListOptions,
  BucketObject,
  BucketPutOptions,
  BucketRequestOptions,
} from "../../buckets/bucket.ts";
import { assertValidKey, isDirectoryMarker, isValidKey, normalizePrefix } from "../../buckets/keys.ts";
import { type MultipartUpload, uploadBody } from "../../buckets/multipart.ts";
import { decodeUtf8, encodeUtf8 } from "../../core/bytes.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { SystemResourceError } from "../../core/read-errors.ts";
import { isRetryable, type S3BucketOptions, S3Client, S3Error, type S3Request } from "./s3-client.ts";

/** The members that are read from any of the XML responses. */
interface XmlResult {
  Contents?: { Key: string; Size: string; ETag?: string }[];
  Version?: { Key: string; VersionId: string }[];
  DeleteMarker?: { Key: string; VersionId: string }[];
  Upload?: { Key: string; UploadId: string }[];
  EncodingType?: string;
  IsTruncated?: string;
  NextContinuationToken?: string;
  UploadId?: string;
}

const REPEATED_ELEMENTS = ["Contents", "Version", "DeleteMarker", "Upload"];
const WRITE_ID_HEADER = "x-amz-meta-write-id";
/** These concern one object. Any other read error concerns the whole bucket, so no verdict may rest on it. */
const OBJECT_ERROR_CODES = ["AccessDenied", "InvalidObjectState", "PreconditionFailed"];
const NOT_IMPLEMENTED = 501;

const ignoreStatus =
  (status: number) =>
  (error: unknown): undefined => {
    if (!(error instanceof S3Error && error.status === status)) throw error;
  };
const hasCode = (error: unknown, ...codes: string[]): boolean => error instanceof S3Error && codes.includes(error.code);

class S3Bucket implements Bucket {
  readonly name: string;
  // Private fields keep credentials out of logs.
  readonly #client: S3Client;
  readonly #prefix: string;

  constructor(bucketName: string, prefix: string, options: S3BucketOptions) {
    this.name = `s3://${bucketName}/${prefix}`.slice(0, -1);
    this.#client = new S3Client(bucketName, options);
    this.#prefix = prefix;
  }

  async get(key: string, { range, signal }: BucketGetOptions = {}): Promise<BucketObject | undefined> {
    if (!isValidKey(key)) return undefined;
    try {
      const object = await this.#getObject(key, range, signal);
      // SeaweedFS answers for a directory too, with an empty etag.
      return object.etag === '""' ? undefined : object;
    } catch (error) {
      if (hasCode(error, "NoSuchKey")) return undefined;
      throw this.#createError("read", key, error, signal);
    }
  }

  async *list({ prefix = "", startAfter, signal }: BucketListOptions = {}): AsyncGenerator<BucketEntry[]> {
    const query = { "list-type": "2", "encoding-type": "url", prefix: this.#prefix + prefix };
    let position: S3Request["query"] = { "start-after": startAfter ? this.#prefix + startAfter : undefined };
    while (position) {
      const request = { method: "GET", query: { ...query, ...position }, signal } as const;
      const page: XmlResult = await this.#requestXml(request, "ListBucketResult").catch((error) => {
        throw this.#createError("list", prefix, error, signal);
      });
      const decodeKey = (key: string): string =>
        page.EncodingType ? decodeURIComponent(key.replaceAll("+", " ")) : key;
      yield (page.Contents ?? [])
        .map(({ Key, Size, ETag }) => ({
          key: decodeKey(Key).slice(this.#prefix.length),
          size: Number(Size),
          etag: ETag,
        }))
        .filter((entry) => !isDirectoryMarker(entry));
      position = page.IsTruncated === "true" ? { "continuation-token": page.NextContinuationToken } : undefined;
    }
  }

  async put(key: string, body: BucketObject["body"], options: BucketPutOptions = {}): Promise<boolean> {
    assertValidKey(key);
    const { ifAbsent, ifMatch, signal } = options;
    const target = { key: this.#prefix + key, signal };
    const metadata = { "content-type": "application/octet-stream", [WRITE_ID_HEADER]: randomUUID() };
    const condition: Record<string, string> = ifAbsent
      ? { "if-none-match": "*" }
      : ifMatch === undefined
        ? {}
        : { "if-match": ifMatch };
    const throwWriteError = (error: unknown): never => {
      throw this.#createError("write", key, error, signal);
    };
    /** Sends the request that creates the object. */
    const commit = async (request: S3Request): Promise<boolean> => {
      try {
        await this.#client.send({ ...request, headers: { ...request.headers, ...condition } });
        return true;
      } catch (error) {
        if (!(error instanceof S3Error)) throw error;
        // An earlier attempt may have succeeded although its response was lost.
        const head =
          error.wasRetried && (await this.#client.send({ method: "HEAD", ...target }).catch(() => undefined));
        if (head && head.message.headers[WRITE_ID_HEADER] === metadata[WRITE_ID_HEADER]) return true;
        if (error.status === 412 || error.code === "NoSuchKey") return false;
        throw error;
      }
    };
    const createUpload = async (): Promise<MultipartUpload> => {
      const request = { method: "POST", ...target, query: { uploads: "" }, headers: metadata } as const;
      const { UploadId: uploadId } = await this.#requestXml(request, "InitiateMultipartUploadResult");
      return {
        uploadPart: (partNumber, bytes) =>
          this.#client
            .send({ method: "PUT", ...target, query: { uploadId, partNumber: String(partNumber) }, body: bytes })
            .then(({ message }) => String(message.headers.etag), throwWriteError),
        complete(etags) {
          const parts = etags.map(
            (etag, index) => `<Part><PartNumber>${index + 1}</PartNumber><ETag>${etag}</ETag></Part>`,
          );
          const xml = encodeUtf8(`<CompleteMultipartUpload>${parts.join("")}</CompleteMultipartUpload>`);
          return commit({ method: "POST", ...target, query: { uploadId }, body: xml }).catch(throwWriteError);
        },
        abort: () => this.#client.send({ method: "DELETE", key: target.key, query: { uploadId }, signal: undefined }),
      };
    };
    return uploadBody(body, {
      maxConcurrentParts: 4,
      putSinglePart: (bytes) =>
        commit({ method: "PUT", ...target, headers: metadata, body: bytes }).catch(throwWriteError),
      createUpload: () => createUpload().catch(throwWriteError),
    });
  }

  /** Also aborts the key's unfinished uploads, whose parts a crash may have left behind. */
  async delete(key: string, { signal }: BucketRequestOptions = {}): Promise<void> {
    assertValidKey(key);
    const fullKey = this.#prefix + key;
    const sendDelete = (query: Record<string, string>) =>
      this.#client.send({ method: "DELETE", key: fullKey, query, signal });
    /** Resolves to undefined if the server lacks the feature, as R2's S3 API lacks versioning. */
    const listForKey = (resource: string, rootElement: string) =>
      this.#requestXml({ method: "GET", query: { [resource]: "", prefix: fullKey }, signal }, rootElement).catch(
        ignoreStatus(NOT_IMPLEMENTED),
      );
    try {
      for (const { Key, UploadId } of (await listForKey("uploads", "ListMultipartUploadsResult"))?.Upload ?? [])
        if (Key === fullKey) await sendDelete({ uploadId: UploadId }).catch(ignoreStatus(404));
      // The key sorts first among those that start with it, so the first page is listed until it has no version left.
      for (const deletedIds = new Set<string>(); ; ) {
        const page = await listForKey("versions", "ListVersionsResult");
        if (!page) await sendDelete({});
        const versions = [...(page?.Version ?? []), ...(page?.DeleteMarker ?? [])].filter(({ Key }) => Key === fullKey);
        if (versions.length === 0) return;
        for (const { VersionId } of versions) {
          if (deletedIds.has(VersionId)) throw new Error(`version ${VersionId} still exists after it was deleted`);
          await sendDelete({ versionId: VersionId });
          deletedIds.add(VersionId);
        }
      }
    } catch (error) {
      throw this.#createError("delete", key, error, signal);
    }
  }

  async #getObject(
    key: string,
    range: BucketGetOptions["range"],
    signal: AbortSignal | undefined,
  ): Promise<BucketObject> {
    const target = { key: this.#prefix + key, signal };
    const headers: Record<string, string> = range
      ? { range: `bytes=${range.offset}-${range.offset + range.length - 1}` }
      : {};
    // An empty range cannot be expressed, and one that starts past the end is answered with 416.
    const response =
      range?.length !== 0 &&
      (await this.#client.send({ method: "GET", ...target, headers, streamsLargeBody: true }).catch(ignoreStatus(416)));
    const { message, body } = response || (await this.#client.send({ method: "HEAD", ...target }));
    const { etag, "content-range": contentRange, "content-length": contentLength } = message.headers;
    const size = Number(contentRange?.split("/")[1] ?? contentLength ?? body?.length);
    return { size, etag, body: body ?? this.#streamBody(key, message, range?.offset ?? 0, signal) };
  }

  /** Resumes a broken download. That includes one that timed out because its consumer paused. */
  async *#streamBody(
    key: string,
    firstMessage: IncomingMessage,
    start: number,
    signal: AbortSignal | undefined,
  ): AsyncGenerator<Uint8Array> {
    const end = start + Number(firstMessage.headers["content-length"]);
    let [message, offset, failureCount] = [firstMessage, start, 0];
    try {
      for (;;) {
        try {
          for await (const chunk of message as AsyncIterable<Uint8Array>) {
            offset += chunk.length;
            failureCount = 0;
            yield chunk;
          }
        } catch (error) {
          if (!isRetryable(error) || ++failureCount >= this.#client.maxAttempts) throw error;
        }
        if (offset >= end) return;
        const headers = { range: `bytes=${offset}-${end - 1}`, "if-match": String(firstMessage.headers.etag) };
        const response = await this.#client.send({
          method: "GET",
          key: this.#prefix + key,
          headers,
          streamsLargeBody: true,
          signal,
        });
        if (response.body) return yield response.body;
        message = response.message;
      }
    } catch (error) {
      throw this.#createError("read", key, error, signal);
    }
  }

  async #requestXml(request: S3Request, rootElement: string): Promise<XmlResult> {
    const { XMLParser } = await import("fast-xml-parser");
    const { body } = await this.#client.send(request);
    const isArray = (name: string): boolean => REPEATED_ELEMENTS.includes(name);
    const parser = new XMLParser({ parseTagValue: false, trimValues: false, htmlEntities: true, isArray });
    const result = parser.parse(decodeUtf8(body as Uint8Array))[rootElement];
    if (result === undefined) throw new Error(`the response is not an S3 ${rootElement}; check the endpoint`);
    return result;
  }

  #createError(verb: string, key: string, cause: unknown, signal: AbortSignal | undefined): unknown {
    if (signal?.aborted) return signal.reason;
    // A failed connection to several addresses has a code and no message.
    const { message, code } = cause as NodeJS.ErrnoException;
    const reason = `cannot ${verb} ${this.name}/${key}: ${message || code}`;
    if (verb === "write" || verb === "delete") return new ReceiptHashError("store-failed", reason, {}, { cause });
    if (verb === "read" && hasCode(cause, ...OBJECT_ERROR_CODES))
      return new ReceiptHashError("unreadable", reason, {}, { cause });
    return new SystemResourceError(reason, { cause });
  }
}

/** `url` is `s3://BUCKET` or `s3://BUCKET/PREFIX`. As in the AWS command line, the prefix is not percent-decoded. */
export function createS3Bucket(url: string, options: S3BucketOptions = {}): Bucket {
  checkPropertyNames(options, ["endpoint", "region", "credentials", "timeout", "maxAttempts"], "options");
  for (const name of ["timeout", "maxAttempts"] as const)
    if (options[name] !== undefined && !(Number.isSafeInteger(options[name]) && options[name] > 0))
      throw createInvalidArgumentError(`options.${name} must be a positive integer`);
  const [, bucketName, prefix = ""] = /^s3:\/\/([\w.-]+)(?:\/(.*))?$/i.exec(url) ?? [];
  // The URL is not quoted, because it may contain a password.
  if (!bucketName)
    throw createInvalidArgumentError(
      "an S3 URL must be s3://BUCKET or s3://BUCKET/PREFIX, with no credentials or port",
    );
  return new S3Bucket(bucketName, normalizePrefix(prefix), options);
}
