// Connections to Redis, for both ends of the queue. BullMQ and its Redis client are optional, and are loaded only here.
import type * as BullMq from "bullmq";
import type * as IoRedis from "ioredis";
import { raceWithTimeout } from "../../core/abort.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../../core/errors.ts";
import { loadPackage } from "../load-package.ts";

/** The name includes the format version, so that a worker never takes a job of another version. */
export const QUEUE_NAME = "receipt-hash-v3";
/** Our keys share BullMQ's prefix, so that one ACL pattern covers both. */
export const KEY_PREFIX: string = `bull:${QUEUE_NAME}:`;

/** How long Redis, or all the workers, may be unresponsive before a run fails. */
export const TIMEOUT_MS = 20_000;
const RECONNECT_AND_RESEND = 2;

const CLIENT_OPTIONS = {
  lazyConnect: true,
  // Commands wait through an outage, and are sent again after it.
  maxRetriesPerRequest: null,
  connectTimeout: TIMEOUT_MS,
  disconnectTimeout: 100,
  keepAlive: 10_000,
  // This check, like BullMQ's version check, needs INFO, which ACLs often deny.
  enableReadyCheck: false,
  reconnectOnError: ({ message }: Error) => message.startsWith("LOADING") && RECONNECT_AND_RESEND,
} satisfies IoRedis.RedisOptions;

export function createQueueError(reason: string, cause?: unknown): ReceiptHashError {
  return new ReceiptHashError("queue-unavailable", reason, {}, cause === undefined ? undefined : { cause });
}

function loadPackages(): [typeof BullMq, { default: typeof IoRedis.Redis }] {
  try {
    return [loadPackage("bullmq"), loadPackage("ioredis")];
  } catch (cause) {
    throw createQueueError("a queue needs two more packages: npm install bullmq ioredis", cause);
  }
}

function describeRedisError({ message, code }: NodeJS.ErrnoException): string {
  if (/^(?:CROSSSLOT|CLUSTERDOWN|MOVED)/.test(message)) return "it is a Redis Cluster, and a single server is needed";
  return message?.replace(/\.? script: .*/s, "") || (code ?? "it does not respond");
}

/** One server, and this process's connections to it. */
export class RedisServer {
  readonly bullMq: typeof BullMq;
  /** With the database, and without the password. */
  readonly address: string;
  private readonly url: string;
  private readonly tlsOptions: IoRedis.RedisOptions;
  private readonly Client: typeof IoRedis.Redis;
  private readonly clients: IoRedis.Redis[] = [];

  constructor(url: string) {
    const parts = /^rediss?:\/\//.test(url) && URL.canParse(url) ? new URL(url) : undefined;
    if (!parts?.host || !/^(?:\/\d*)?$/.test(parts.pathname))
      throw createInvalidArgumentError(
        "the queue must be a URL such as redis://HOST:PORT or rediss://USER:PASSWORD@HOST:PORT/DATABASE",
      );
    this.url = url;
    // Node sends no SNI unless it is given a server name, and RFC 6066 forbids an IP address as one.
    const isHostName = !/^[\d.]+$|^\[/.test(parts.hostname);
    this.tlsOptions = parts.protocol === "rediss:" && isHostName ? { tls: { servername: parts.hostname } } : {};
    this.address = parts.host + parts.pathname.replace(/\/$/, "");
    const [bullMq, ioRedis] = loadPackages();
    this.bullMq = bullMq;
    // Before 5.2.5, ioredis has no export named `Redis`.
    this.Client = ioRedis.default;
  }

  /** Rejects if the first connection fails. After that, the client reconnects automatically. */
  async connect(): Promise<IoRedis.Redis> {
    const client = new this.Client(this.url, { ...CLIENT_OPTIONS, ...this.tlsOptions });
    this.clients.push(client);
    const connection = new Promise((resolve, reject) => {
      // ioredis reports a missing database only as an event, and would continue in database 0.
      client.on("error", reject);
      // A cluster rejects keys in two slots, and a full or read-only server rejects a write.
      const probeServer = () => client.mset(`${KEY_PREFIX}probe-1`, "", `${KEY_PREFIX}probe-2`, "");
      client.connect().then(probeServer).then(resolve, reject);
    });
    try {
      await raceWithTimeout(connection, TIMEOUT_MS);
    } catch (error) {
      if ((error as Error).name === "ReplyError") throw this.wrapError(error);
      throw createQueueError(`cannot reach Redis at ${this.address}: ${describeRedisError(error as Error)}`, error);
    }
    return client;
  }

  /** Omits the original error, which may quote a command with its records or password. */
  wrapError(error: unknown): ReceiptHashError {
    if (error instanceof ReceiptHashError) return error;
    return createQueueError(`cannot use Redis at ${this.address}: ${describeRedisError(error as Error)}`);
  }

  disconnect(): void {
    for (const client of this.clients) client.disconnect();
  }
}
