// Signed S3 requests on node:http, with keep-alive, timeouts and retries. A GET costs an eighth of the AWS SDK's CPU.
import { createHash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { readBody } from "../../buckets/objects.ts";
import { DEFAULT_MAX_ATTEMPTS, retryWithBackoff } from "../../buckets/retry.ts";
import { addAbortCallback, raceWithSignal } from "../../core/abort.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { loadPackage } from "../load-package.ts";

export interface S3Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
}

export interface S3BucketOptions {
  /** By default `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL`, or Amazon S3. */
  endpoint?: string | undefined;
  /** By default `AWS_REGION`, `AWS_DEFAULT_REGION`, or the region that the server reports for the bucket. */
  region?: string | undefined;
  /** By default the keys in the environment, or else the AWS credential chain. A function is called for each request. */
  credentials?: S3Credentials | (() => Promise<S3Credentials>) | undefined;
  /** The milliseconds that a request may go without sending or receiving a byte. By default 20,000. */
  timeout?: number | undefined;
  /** How often a request is sent before it fails. By default 7. */
  maxAttempts?: number | undefined;
}

export interface S3Request {
  method: "GET" | "HEAD" | "PUT" | "POST" | "DELETE";
  /** The full key. A request about the bucket has none. */
  key?: string;
  query?: Record<string, string | undefined>;
  headers?: Record<string, string>;
  body?: Uint8Array;
  /** Leaves a successful response's body unread if it is larger than `MAX_BUFFERED_BYTES`. */
  streamsLargeBody?: boolean;
  signal: AbortSignal | undefined;
}

export interface S3Response {
  message: IncomingMessage;
  /** Undefined if the caller must read `message`. */
  body: Uint8Array | undefined;
}

/** An error response. */
export class S3Error extends Error {
  readonly status: number;
  readonly code: string;
  /** Set if an earlier attempt failed, and so may have taken effect. */
  wasRetried = false;

  constructor(status: number, xml: string) {
    // Missing keys are frequent in an audit, and an XML parser would double their cost.
    const [code = "", message = ""] = [/<Code>([^<]*)/, /<Message>([^<]*)/].map((pattern) => pattern.exec(xml)?.[1]);
    super([`HTTP ${status}`, code, message && `(${message})`].filter(Boolean).join(" "));
    this.status = status;
    this.code = code;
  }
}

const MAX_BUFFERED_BYTES = 1024 * 1024;
const MAX_SOCKET_COUNT = 256;
const CREDENTIAL_PACKAGE = "@aws-sdk/credential-provider-node";
/** 409 is the response to a conditional write that races with another. */
const RETRYABLE_STATUSES = [408, 409, 429, 500, 502, 503, 504];
const RETRYABLE_CODES = ["RequestTimeout", "InternalError", "SlowDown", "BadDigest"];
const RETRYABLE_SOCKET_ERROR = /^(?:ECONN|ETIMEDOUT|EPIPE|EAI_AGAIN|E(?:HOST|NET)UNREACH)/;

export function isRetryable(error: unknown): boolean {
  if (error instanceof S3Error)
    return RETRYABLE_STATUSES.includes(error.status) || RETRYABLE_CODES.includes(error.code);
  return RETRYABLE_SOCKET_ERROR.test((error as NodeJS.ErrnoException).code ?? "");
}

function createCredentialProvider(credentials: S3BucketOptions["credentials"]): () => Promise<S3Credentials> {
  if (credentials) return typeof credentials === "function" ? credentials : async () => credentials;
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = process.env;
  if (accessKeyId && secretAccessKey)
    return createCredentialProvider({ accessKeyId, secretAccessKey, sessionToken: AWS_SESSION_TOKEN });
  try {
    return loadPackage<{ defaultProvider(): () => Promise<S3Credentials> }>(CREDENTIAL_PACKAGE).defaultProvider();
  } catch {
    const remedy = `set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or install ${CREDENTIAL_PACKAGE} to use a profile or role`;
    throw createInvalidArgumentError(`no S3 credentials were found: ${remedy}`);
  }
}

function parseEndpoint(endpoint: string): URL {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw createInvalidArgumentError("the S3 endpoint (AWS_ENDPOINT_URL) must be an http:// or https:// URL");
}

/** RFC 3986 percent-encoding, as Signature Version 4 requires. */
const encodeComponent = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);

async function loadTransport(isSecure: boolean) {
  const { Agent, request } = await (isSecure ? import("node:https") : import("node:http"));
  const { default: aws4 } = await import("aws4");
  return { aws4, request, agent: new Agent({ keepAlive: true, maxSockets: MAX_SOCKET_COUNT }) };
}

export class S3Client {
  readonly maxAttempts: number;
  private readonly bucketName: string;
  private readonly endpoint: URL | undefined;
  private readonly timeoutMs: number;
  private readonly getCredentials: () => Promise<S3Credentials>;
  private region: string;
  private transport: ReturnType<typeof loadTransport> | undefined;

  constructor(bucketName: string, options: S3BucketOptions) {
    const { env } = process;
    const endpoint = options.endpoint || env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
    this.bucketName = bucketName;
    this.endpoint = endpoint ? parseEndpoint(endpoint) : undefined;
    this.region = options.region || env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1";
    this.getCredentials = createCredentialProvider(options.credentials);
    this.timeoutMs = options.timeout ?? 20_000;
    this.maxAttempts = options.maxAttempts ?? DEFAULT_MAX_ATTEMPTS;
  }

  /** Rejects with an `S3Error` for an error response. */
  send(request: S3Request): Promise<S3Response> {
    const sendAttempt = (attempt: number): Promise<S3Response> =>
      this.sendOnce(request, true).catch((error) => {
        if (error instanceof S3Error) error.wasRetried = attempt > 1;
        throw error;
      });
    return retryWithBackoff(sendAttempt, { maxAttempts: this.maxAttempts, isRetryable, signal: request.signal });
  }

  private resolveAddress({ key, query = {} }: S3Request): { host: string; path: string } {
    const { bucketName, endpoint, region } = this;
    const parameters = Object.entries(query).flatMap(([name, value]) =>
      value === undefined ? [] : `${name}=${encodeComponent(value)}`,
    );
    const search = parameters.length > 0 ? `?${parameters.join("&")}` : "";
    const keyPath = key === undefined ? "" : `/${key.split("/").map(encodeComponent).join("/")}`;
    const host = endpoint?.host ?? `s3.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
    // Amazon's wildcard certificate does not cover a bucket name with a dot.
    if (!endpoint && /^[a-z\d-]+$/.test(bucketName))
      return { host: `${bucketName}.${host}`, path: (keyPath || "/") + search };
    return { host, path: `${endpoint?.pathname.replace(/\/$/, "") ?? ""}/${bucketName}${keyPath}${search}` };
  }

  private async sendOnce(request: S3Request, followsRegion: boolean): Promise<S3Response> {
    const { method, body, signal } = request;
    const { endpoint, timeoutMs } = this;
    this.transport ??= loadTransport(endpoint?.protocol !== "http:");
    const transport = await this.transport;
    const { accessKeyId, secretAccessKey, sessionToken = "" } = await raceWithSignal(this.getCredentials(), signal);
    signal?.throwIfAborted();
    // The signature covers the body through Content-MD5, which a bucket with Object Lock requires anyway.
    const bodyHeaders = body && {
      "content-length": body.length,
      "content-md5": createHash("md5").update(body).digest("base64"),
    };
    const { region } = this;
    const { host, path } = this.resolveAddress(request);
    const unsignedHeaders = { ...request.headers, ...bodyHeaders, "x-amz-content-sha256": "UNSIGNED-PAYLOAD" };
    const signed = transport.aws4.sign(
      { service: "s3", region, method, host, path, headers: unsignedHeaders },
      { accessKeyId, secretAccessKey, sessionToken },
    );
    const outgoing = transport.request({
      agent: transport.agent,
      hostname: endpoint?.hostname.replace(/^\[|\]$/g, "") ?? host,
      port: endpoint?.port,
      method,
      path: signed.path,
      headers: signed.headers,
      timeout: timeoutMs,
    });
    let message: IncomingMessage | undefined;
    const abortRequest = (reason: unknown): void => void (message ?? outgoing).destroy(reason as Error);
    if (signal)
      outgoing.once(
        "close",
        addAbortCallback(signal, () => abortRequest(new Error("aborted"))),
      );
    outgoing.once("timeout", () =>
      abortRequest(Object.assign(new Error(`${host} sent nothing for ${timeoutMs} ms`), { code: "ETIMEDOUT" })),
    );
    message = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing.on("response", resolve).on("error", reject).end(body);
    });

    const { statusCode = 0, headers } = message;
    const isSuccess = statusCode >= 200 && statusCode < 300;
    if (isSuccess && request.streamsLargeBody && Number(headers["content-length"]) > MAX_BUFFERED_BYTES)
      return { message, body: undefined };
    const responseBody = await readBody(message);
    // CompleteMultipartUpload reports a late failure in the body of a 200 response.
    const text = isSuccess && method !== "POST" ? "" : Buffer.from(responseBody).toString();
    if (isSuccess && !text.includes("<Error>")) return { message, body: responseBody };

    const bucketRegion = String(headers["x-amz-bucket-region"] ?? /<Region>([^<]*)/.exec(text)?.[1] ?? "");
    if (!followsRegion || bucketRegion === region || !/^[a-z\d-]+$/.test(bucketRegion))
      throw new S3Error(statusCode, text);
    this.region = bucketRegion;
    return this.sendOnce(request, false);
  }
}
