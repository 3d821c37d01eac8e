// Hashes the inputs of `hash` and `hash --check` on several threads, and prints the results in order.
//
// A first pass hashes the small files, and finds the large ones. A second pass distributes those by their size.
import { CHECK_UTF8, DECODE_BASE64 } from "../../core/abi.ts";
import { EMPTY_BYTES } from "../../core/bytes.ts";
import type { Digest } from "../../core/digest.ts";
import { expectReceiptHashError, ReceiptHashError } from "../../core/errors.ts";
import type { AsyncSha256 } from "../../core/stage.ts";
import { type HashConfig, startPipeline } from "../../hash/config.ts";
import { createSha256 } from "../../hash/engine/dispatch.ts";
import { STANDARD_INPUT, SYNC_READ_SIZE, tryGetStats } from "../../node/files.ts";
import type { FileBatch } from "../../node/hash/file-batch.ts";
import { HashPool } from "../../node/hash/pool.ts";
import { withSha256Thread } from "../../node/hash/sha256-thread.ts";
import { getUsableCoreCount } from "../../node/threads/jobs.ts";
import { printOutput } from "./io.ts";
import { LineTrackingInput } from "./line-tracking.ts";
import { ProgressBar } from "./progress.ts";

export interface HashInput {
  name: string;
  config: HashConfig;
  /** In bytes, if known. */
  size: number | undefined;
  /** Undefined while it waits for a batch. Null for an input to hash individually, such as standard input. */
  result: Digest | ReceiptHashError | null | undefined;
  expected?: Digest | undefined;
}

/** For more names, `stat` would add a third to the time, so their types are found by reading them. */
const MAX_INSPECTED_NAME_COUNT = 256;

/** `nameCount` is the number of names that are given with this one. */
export function createInput(name: string, config: HashConfig, nameCount: number, expected?: Digest): HashInput {
  const stats = nameCount <= MAX_INSPECTED_NAME_COUNT ? tryGetStats(name) : undefined;
  return {
    name,
    config,
    size: stats?.size,
    result: name === STANDARD_INPUT || stats?.isFile() === false ? null : undefined,
    expected,
  };
}

/** Returns the text to print for an input. An error has been reported already. */
type ResultFormatter = (input: HashInput, result: Digest | ReceiptHashError) => string;

/** Opening and closing a file takes about as long as hashing this many bytes. */
const WORK_PER_FILE = 12 * 1024;
const WORK_PER_BATCH = 2 * 1024 * 1024;
const QUEUE_DEPTH = 4;
/** A file with more than this share of the large files' bytes would leave threads idle, so it gets two to itself. */
const DOMINANT_SHARE = 0.6;
/** A JSON file of up to this size is sorted in memory, in half the time that spilling takes. */
const MAX_UNSPILLED_FILE_BYTES = 128 * 1024 * 1024;

/** Normalising or canonicalising takes about as long as SHA-256. */
const estimateWork = ({ size = 0, config }: HashInput): number => WORK_PER_FILE + (config.steps ? 2 * size : size);

export class InputHasher {
  private readonly jobs: number | undefined;
  private readonly formatResult: ResultFormatter;
  private readonly pool: HashPool;
  private readonly bar = new ProgressBar();
  private readonly unprintedInputs: HashInput[] = [];
  /** The bytes of finished inputs, those read of unfinished ones, and the total once it is known. */
  private readonly progress = { finished: 0, partial: 0, total: undefined as number | undefined };

  /** `expectedCount` estimates the inputs, so that threads can start while those are listed. */
  constructor(jobs: number | undefined, expectedCount: number, formatResult: ResultFormatter) {
    this.jobs = jobs;
    this.formatResult = formatResult;
    this.pool = new HashPool(jobs, this.addProgress);
    this.pool.expectWork(expectedCount * WORK_PER_FILE);
  }

  /** `listDirectory` returns the inputs that replace a directory. Without it, a directory is an error. */
  async hashAll(inputs: Iterable<HashInput>, listDirectory?: (input: HashInput) => Iterable<HashInput>): Promise<void> {
    try {
      await this.pool.waitForThreads();
      await this.hashBatches(inputs, true, QUEUE_DEPTH, listDirectory !== undefined);
      // Only a directory is still waiting without a size.
      const expand = (input: HashInput): HashInput[] =>
        listDirectory && input.result === undefined && input.size === undefined ? [...listDirectory(input)] : [input];
      await this.hashBatches(this.unprintedInputs.splice(0).flatMap(expand), true, QUEUE_DEPTH);
      const largeFiles = this.unprintedInputs.filter(({ result }) => result === undefined);
      const totalBytes = largeFiles.reduce((total, { size = 0 }) => total + size, 0);
      this.progress.total = this.progress.finished + totalBytes;
      for (const input of largeFiles) if ((input.size ?? 0) > DOMINANT_SHARE * totalBytes) input.result = null;
      const batchedFiles = largeFiles.filter(({ result }) => result === undefined);
      const totalWork = batchedFiles.reduce((total, input) => total + estimateWork(input), 0);
      if (batchedFiles.length > 1) this.pool.expectWork(totalWork);
      // A long task that waits in one worker's queue could have run sooner on another.
      const queueDepth = totalWork > 8 * WORK_PER_BATCH * batchedFiles.length ? 1 : QUEUE_DEPTH;
      await this.hashBatches(this.unprintedInputs.splice(0), false, queueDepth);
    } finally {
      this.bar.stop();
      this.pool.close();
    }
  }

  /** Queues all of `inputs` for printing, and hashes those that are waiting. */
  private async hashBatches(
    inputs: Iterable<HashInput>,
    skipsLargeFiles: boolean,
    queueDepth: number,
    skipsDirectories = false,
  ): Promise<void> {
    const { pool, unprintedInputs } = this;
    const pendingGroups: HashInput[][] = [];
    function* generateBatches(): Generator<FileBatch> {
      let group: HashInput[] = [];
      let [work, dispatchedWork] = [0, 0];
      const takeBatch = (): FileBatch => {
        const batchInputs = group;
        pendingGroups.push(group);
        [group, dispatchedWork] = [[], work];
        return {
          names: batchInputs.map(({ name }) => name),
          configs: batchInputs.map(({ config }) => config),
          skipsLargeFiles,
        };
      };
      for (const input of inputs) {
        unprintedInputs.push(input);
        if (input.result !== undefined || (skipsLargeFiles && (input.size ?? 0) >= SYNC_READ_SIZE)) continue;
        group.push(input);
        work += estimateWork(input);
        if (work - dispatchedWork < WORK_PER_BATCH) continue;
        pool.expectWork(dispatchedWork);
        yield takeBatch();
      }
      if (group.length > 0) yield takeBatch();
    }

    for await (const results of pool.runInOrder(generateBatches(), queueDepth)) {
      pendingGroups.shift()?.forEach((input, index) => {
        const result = results[index];
        if (typeof result === "number") input.size = result;
        else if (typeof result === "string") {
          input.result = result;
          this.progress.finished += input.size ?? 0;
        } else if (!(skipsDirectories && tryGetStats(input.name)?.isDirectory()))
          input.result = new ReceiptHashError(result.code, result.reason, result);
      });
      this.progress.partial = 0;
      this.addProgress(0);
      await this.printResults();
    }
    await this.printResults();
  }

  /** Prints up to the first input that is still waiting. */
  private async printResults(): Promise<void> {
    const waitingIndex = this.unprintedInputs.findIndex(({ result }) => result === undefined);
    let output = "";
    const flush = async (): Promise<void> => {
      if (!output) return;
      this.bar.clear();
      await printOutput(output);
      output = "";
    };
    for (const input of this.unprintedInputs.splice(0, waitingIndex < 0 ? Infinity : waitingIndex)) {
      const digest = typeof input.result === "string" && input.result;
      if (!digest) await flush();
      output += this.formatResult(input, digest || (await this.hashIndividually(input)));
    }
    await flush();
  }

  /** Reports an error, its own or the batch's, with its line and column. */
  private async hashIndividually({ name, size = 0, config, result }: HashInput): Promise<Digest | ReceiptHashError> {
    const input = new LineTrackingInput(name, (config.steps & (CHECK_UTF8 | DECODE_BASE64)) === CHECK_UTF8);
    const hashChunks = async (threadSha256?: AsyncSha256): Promise<Digest> => {
      const sha256 = threadSha256 ?? createSha256(config.engine);
      const pipeline = startPipeline(config, sha256, size > 0 && size <= MAX_UNSPILLED_FILE_BYTES ? size : undefined);
      // Reading ahead takes a thread too. Without a core for it, text takes a quarter longer than with blocking reads.
      const isBlocking = name === STANDARD_INPUT || getUsableCoreCount() <= (threadSha256 ? 2 : 1);
      for await (const chunk of input.readChunks(isBlocking)) {
        pipeline.write(chunk, false);
        this.addProgress(chunk.length);
      }
      pipeline.write(EMPTY_BYTES, true);
      return `sha256:${await sha256.hex}`;
    };
    try {
      if (result) throw result;
      return await withSha256Thread(config, this.jobs === 1 ? 0 : size, hashChunks);
    } catch (thrown) {
      this.bar.clear();
      await input.reportError(thrown);
      return expectReceiptHashError(thrown);
    } finally {
      this.progress.finished += size;
      this.progress.partial = 0;
    }
  }

  private readonly addProgress = (byteCount: number): void => {
    this.progress.partial += byteCount;
    this.bar.update(this.progress.finished + this.progress.partial, this.progress.total);
  };
}
