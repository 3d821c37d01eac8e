// A run's data in Redis. BullMQ's job data and return values cannot expire, so a job only names a task. Tasks are fields of
// a hash and replies are entries of a stream. Both expire unless they are renewed, so a killed run leaves no records.
import type { Redis } from "ioredis";
import { decodeTaskResult, encodeTaskResult } from "../../audit/row-encoding.ts";
import type { AuditTask, TaskResult } from "../../audit/task.ts";
import type { RunSetup } from "./open-runs.ts";
import { KEY_PREFIX } from "./redis.ts";

export interface QueueJob {
  runId: string;
  taskIndex: number;
}

export type TaskReply = { taskIndex: number } & ({ result: TaskResult } | { error: string });

const TTL_SECONDS = 300;
/** Only the setup may create the hash, so that its loss is detected. */
const PUT_FIELD = `
  if ARGV[1] ~= "setup" and redis.call("EXISTS", KEYS[1]) == 0 then return 0 end
  redis.call("HSET", KEYS[1], ARGV[1], ARGV[2])
  return redis.call("EXPIRE", KEYS[1], ${TTL_SECONDS})`;
/** A reply deletes its task, so only the first counts if a job runs twice. */
const PUT_REPLY = `
  if redis.call("HDEL", KEYS[1], ARGV[1]) == 0 then return end
  redis.call("XADD", KEYS[2], "*", "reply", ARGV[2])
  redis.call("EXPIRE", KEYS[2], ${TTL_SECONDS})`;

export const RUN_LOST_MESSAGE =
  "it has lost the run's tasks, as after a restart or an eviction; run again, with a resume file";

export class StoredRun {
  private readonly redis: Redis;
  private readonly hashKey: string;
  private readonly streamKey: string;

  constructor(redis: Redis, runId: string) {
    this.redis = redis;
    this.hashKey = `${KEY_PREFIX}run:${runId}`;
    this.streamKey = `${this.hashKey}:replies`;
  }

  /** Also renews the run's expiry. */
  async putField(field: string | number, value: string | Buffer): Promise<void> {
    if (!(await this.redis.eval(PUT_FIELD, 1, this.hashKey, field, value))) throw new Error(RUN_LOST_MESSAGE);
  }

  async getSetup(): Promise<RunSetup> {
    const text = await this.redis.hget(this.hashKey, "setup");
    if (!text) throw new Error("the run has ended");
    return JSON.parse(text);
  }

  /** A task is stored as a line of JSON, followed by its bytes. */
  putTask(taskIndex: number, { data, ...members }: AuditTask): Promise<void> {
    return this.putField(taskIndex, Buffer.concat([Buffer.from(`${JSON.stringify(members)}\n`), data]));
  }

  /** Resolves to undefined once the task has a reply, or the run has ended. */
  async getTask(taskIndex: number): Promise<AuditTask | undefined> {
    const bytes = await this.redis.hgetBuffer(this.hashKey, String(taskIndex));
    if (!bytes) return undefined;
    const lineEnd = bytes.indexOf("\n");
    return { ...JSON.parse(bytes.toString("utf8", 0, lineEnd)), data: new Uint8Array(bytes.subarray(lineEnd + 1)) };
  }

  async hasTask(taskIndex: number): Promise<boolean> {
    return (await this.redis.hexists(this.hashKey, String(taskIndex))) === 1;
  }

  async putReply(reply: TaskReply): Promise<void> {
    const text = JSON.stringify("result" in reply ? { ...reply, result: encodeTaskResult(reply.result) } : reply);
    await this.redis.eval(PUT_REPLY, 2, this.hashKey, this.streamKey, reply.taskIndex, text);
  }

  /** Blocks its connection. A reply is deleted only after it is consumed, so a dropped connection loses none. */
  async *readReplies(): AsyncGenerator<TaskReply> {
    for (;;) {
      const entries = (await this.redis.xread("BLOCK", 0, "STREAMS", this.streamKey, 0))?.[0][1] ?? [];
      for (const [, [, text]] of entries) {
        const reply = JSON.parse(text);
        yield reply.result ? { ...reply, result: decodeTaskResult(reply.result) } : reply;
      }
      await this.redis.xdel(this.streamKey, ...entries.map(([id]) => id));
    }
  }

  async remove(): Promise<void> {
    await this.redis.del(this.hashKey, this.streamKey);
  }
}
