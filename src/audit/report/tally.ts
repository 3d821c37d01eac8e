// Aggregates results for a report: counts by cause and by hour, with a bounded number of examples.
import type { Digest } from "../../core/digest.ts";
import { parseTimestamp } from "../../core/time.ts";
import type { Check, Verdict } from "../../core/verdict.ts";
import type { FindingEffect, RecordLocation } from "../findings.ts";
import type { RecordResult } from "../results.ts";
import type { ArchiveSummary } from "../summary.ts";

export type VerdictCounts = Record<Verdict, number>;

export interface HourCounts extends VerdictCounts {
  /** Of the records in that hour, in milliseconds. */
  latestTime: number;
}

/** The findings with one code, or the records in which one check has one status and code. */
export interface Cause {
  /** The name of the check. Undefined for findings. */
  check?: string;
  status: Check["status"] | FindingEffect;
  code: string;
  total: number;
  examples: (Pick<Check, "message" | "remedy" | "hint"> & { records: RecordLocation[]; signer?: Digest | undefined })[];
}

export const VERDICTS = ["verified", "incomplete", "failed"] as const;
export const createVerdictCounts = (): VerdictCounts => ({ verified: 0, incomplete: 0, failed: 0 });
export const sumCounts = ({ verified, incomplete, failed }: VerdictCounts): number => verified + incomplete + failed;

export const HOUR_MS = 3_600_000;
const MAX_EXAMPLE_COUNT = 200;

export class Tally {
  readonly limitations = new Map<string, number>();
  /** By the number of hours since 1970. */
  readonly hours = new Map<number, HourCounts>();
  undated = 0;
  /** A run of one record is shown check by check. */
  first: RecordResult | undefined;
  private readonly checkCauses: Cause[] = [];
  private readonly tracksTime: boolean;

  /** `tracksTime: false` leaves `hours` empty, which saves parsing each date. */
  constructor({ tracksTime = true } = {}) {
    this.tracksTime = tracksTime;
  }

  add(result: RecordResult): void {
    this.first ??= result;
    for (const name in result.checks) {
      const check = result.checks[name];
      if (check?.code && check.status !== "passed") this.addCause(result, name, check, check.code);
    }
    for (const limitation of result.limitations)
      this.limitations.set(limitation, (this.limitations.get(limitation) ?? 0) + 1);
    if (this.tracksTime) this.addTime(parseTimestamp(result.timestamp), result.verdict);
  }

  /** Returns the causes of the summary's findings in their order, and then those of checks, the most frequent first. */
  listCauses({ findings, findingCounts }: ArchiveSummary): Cause[] {
    const findingCauses = [...new Set(findings.map(({ code }) => code))].map((code): Cause => {
      const examples = findings.filter((finding) => finding.code === code).slice(0, MAX_EXAMPLE_COUNT);
      return { status: examples[0].effect, code, total: findingCounts[code] ?? 0, examples };
    });
    return [...findingCauses, ...this.checkCauses.toSorted((a, b) => b.total - a.total)];
  }

  private addCause(result: RecordResult, name: string, check: Check, code: string): void {
    const { status } = check;
    let cause = this.checkCauses.find(
      (other) => other.check === name && other.code === code && other.status === status,
    );
    if (!cause) {
      cause = { check: name, status, code, total: 0, examples: [] };
      this.checkCauses.push(cause);
    }
    if (cause.total++ < MAX_EXAMPLE_COUNT)
      cause.examples.push({ ...check, signer: result.signer, records: [{ ...result, id: result.id ?? result.root }] });
  }

  private addTime(time: number, verdict: Verdict): void {
    if (Number.isNaN(time)) {
      this.undated++;
      return;
    }
    const hour = Math.floor(time / HOUR_MS);
    const counts = this.hours.get(hour) ?? { ...createVerdictCounts(), latestTime: time };
    this.hours.set(hour, counts);
    counts[verdict]++;
    counts.latestTime = Math.max(counts.latestTime, time);
  }
}
