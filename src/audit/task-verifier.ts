// Verifies the records of a task. The calling thread, the worker threads and the queue's workers all run this.

import type { ReadableBucket } from "../buckets/bucket.ts";
import { ContainerBucket, type ContainerData } from "../buckets/container.ts";
import type { Platform } from "../buckets/platform.ts";
import { catchValidationError } from "../core/errors.ts";
import type { TaskHandler } from "../core/worker-pool.ts";
import { type SecretLists, SecretRing } from "../keys/trust/secrets.ts";
import { KeyRing } from "../keys/trust/trust.ts";
import { findRecords, verifyFoundRecord } from "../records/unwrap.ts";
import type { VerifierSettings } from "../records/verify.ts";
import { ContentIndex, type ContentIndexData } from "./content/content-index.ts";
import { applyErasure, mayBeErased } from "./content/erasure.ts";
import { ContentReader } from "./content/reader.ts";
import { BucketContentResolver } from "./content/resolver.ts";
import { deserializeTrustedKeys, type Policy } from "./policy.ts";
import { describeReceipt, type ReceiptDescription } from "./receipt-description.ts";
import { RecordGrouper, type TaskRecord } from "./record-groups.ts";
import { createResultRow, OutcomeCache } from "./result-rows.ts";
import { type EncodedTaskResult, encodeTaskResult } from "./row-encoding.ts";
import { type AuditTask, getTaskValue, type ResultRow } from "./task.ts";

/** Tells a thread how to open one content root. */
export interface RootDescriptor {
  prefix: string;
  container?: ContainerData;
  location?: unknown;
}

/** It is sent once before the first task, and again with `index` before the first task that needs that. */
export interface VerifierSetup {
  policy: Policy;
  secrets: SecretLists;
  roots: RootDescriptor[];
  index?: ContentIndexData;
}

/** The task's data returns with its result, so that the buffer can be reused. */
export interface TaskResponse {
  data: Uint8Array;
  result: EncodedTaskResult;
}

export class TaskVerifier implements TaskHandler<VerifierSetup, AuditTask, TaskResponse> {
  private readonly platform: Platform;
  private readonly openBucket: (location: unknown, rootIndex: number) => ReadableBucket;
  private settings!: VerifierSettings;
  private grouper!: RecordGrouper;
  private recordAt: string | undefined;
  private reader: ContentReader | undefined;
  private index: ContentIndex | undefined;

  constructor(platform: Platform, openBucket: TaskVerifier["openBucket"]) {
    this.platform = platform;
    this.openBucket = openBucket;
  }

  setUp({ policy, secrets, roots, index }: VerifierSetup): void {
    const { platform } = this;
    if (index) this.index = new ContentIndex(platform.Memory, index);
    if (this.settings) return;
    const { engine, rules } = policy;
    const trust = new KeyRing(deserializeTrustedKeys(policy));
    this.settings = {
      ...rules,
      engine,
      trust,
      secrets: new SecretRing(secrets, engine),
      hints: false,
      keepsStatement: false,
    };
    this.recordAt = policy.recordAt;
    this.grouper = new RecordGrouper(this.settings, policy.recordAt);
    const buckets = roots.map(({ prefix, container, location }, rootIndex) => ({
      prefix,
      bucket: container ? new ContainerBucket(container, platform) : this.openBucket(location, rootIndex),
    }));
    if (buckets.length > 0) this.reader = new ContentReader(buckets, platform);
  }

  async run(task: AuditTask): Promise<TaskResponse> {
    const hints = task.hintRecordIndexes !== undefined;
    const settings = hints ? { ...this.settings, hints } : this.settings;
    const index = task.listedFileCounts && this.index;
    const content = this.reader && new BucketContentResolver(this.reader, index, { isForHints: hints });
    const outcomes = new OutcomeCache();
    const groups: Promise<ResultRow[]>[] = [];
    for (const records of this.grouper.groupRecords(task)) {
      const group = this.verifyRecords(records, settings, content, outcomes);
      // It is awaited later, and must not count as unhandled until then.
      group.catch(() => {});
      groups.push(group);
      // With content, two groups overlap, so that requests continue while the slowest of a group is awaited.
      await groups.at(content ? -2 : -1);
    }
    const rows = ([] as ResultRow[]).concat(...(await Promise.all(groups)));
    const receiptRows = rows.filter(({ link }) => link);
    const description = receiptRows.length === 1 ? this.describeRow(task, receiptRows[0]) : undefined;
    return { data: task.data, result: encodeTaskResult({ rows, description }) };
  }

  getTransferList({ data }: TaskResponse): ArrayBuffer[] {
    return [data.buffer as ArrayBuffer];
  }

  private describeRow(task: AuditTask, { valueIndex, pointer }: ResultRow): ReceiptDescription | undefined {
    const records = findRecords(getTaskValue(task, valueIndex), this.settings, this.recordAt);
    const record = records.find((found) => !found.problem && found.pointer === pointer);
    return record && catchValidationError(() => describeReceipt(record.text));
  }

  private async verifyRecords(
    records: TaskRecord[],
    settings: VerifierSettings,
    content: BucketContentResolver | undefined,
    outcomes: OutcomeCache,
  ): Promise<ResultRow[]> {
    const resolver = content ?? {};
    const results = await Promise.all(records.map((record) => verifyFoundRecord(record, settings, resolver)));
    const erasures =
      content && results.some(mayBeErased) && results.map((result) => applyErasure(result, content, settings));
    const tombstones = erasures ? await Promise.all(erasures) : [];
    return results.map((result, position) => {
      const row = createResultRow(result, records[position], outcomes);
      if (tombstones[position]) row.tombstone = tombstones[position];
      if (this.index?.data.byDigest && result.kind === "receipt") row.outputHash = String(result.decision?.output_hash);
      return row;
    });
  }
}
