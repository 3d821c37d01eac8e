// Findings: results that concern several records, a file, or the run as a whole.
import type { Remedy } from "../core/remedy.ts";

/** The effect of each finding on the run's verdict. */
const FINDING_EFFECTS = {
  "chain-gap": "failed",
  "chain-fork": "failed",
  "second-start": "failed",
  "sequence-broken": "failed",
  "id-conflict": "failed",
  "outside-key-period": "failed",
  "head-missing": "failed",
  "checkpoint-invalid": "failed",
  "root-hash-mismatch": "failed",
  "timestamp-invalid": "failed",
  "subject-unmatched": "failed",
  "starts-mid-chain": "incomplete",
  "unknown-issuer": "incomplete",
  "checkpoint-unchecked": "incomplete",
  "no-trusted-key": "incomplete",
  "timestamp-untrusted": "incomplete",
  "required-check-skipped": "incomplete",
  "unread-source": "incomplete",
  "empty-source": "incomplete",
  "end-receipt-missing": "none",
  "erasure-unlogged": "none",
  "erased-content-present": "none",
  "content-erased": "none",
  "dated-after-timestamp": "none",
  "merge-delay-exceeded": "none",
  "time-runs-back": "none",
  "identical-copy": "none",
  "content-omitted": "none",
  "evidence-resolved": "none",
  "evidence-unresolved": "none",
} as const;

export type FindingCode = keyof typeof FINDING_EFFECTS;
export type FindingEffect = (typeof FINDING_EFFECTS)[FindingCode];
export type FindingCounts = Partial<Record<FindingCode, number>>;

export interface RecordLocation {
  source: string;
  line: number;
  /** Within the JSON value that starts on that line. */
  pointer?: string | undefined;
  id?: string | undefined;
  agent?: string | undefined;
  timestamp?: string | undefined;
}

export interface Finding {
  code: FindingCode;
  /** Whether it fails the run. */
  failing: boolean;
  /** Its effect on the run's verdict: `failed`, `incomplete`, or `none` if it is only reported. */
  effect: FindingEffect;
  message: string;
  remedy?: Remedy;
  records: RecordLocation[];
}

/** The summary counts all chains, unread files and findings of each code, and lists at most this many of each. */
export const MAX_LISTED_COUNT = 1000;
const EFFECTS_BY_SEVERITY: FindingEffect[] = ["failed", "incomplete", "none"];

export class FindingCollector {
  readonly counts: FindingCounts = {};
  private readonly listed: Finding[] = [];
  private readonly onFinding: ((finding: Finding) => void) | undefined;

  /** `onFinding` is called with every finding, also past MAX_LISTED_COUNT. */
  constructor(onFinding?: (finding: Finding) => void) {
    this.onFinding = onFinding;
  }

  /** `describe` is called only for a finding that is listed or passed to `onFinding`. */
  add(code: FindingCode, describe: () => [message: string, ...records: RecordLocation[]], remedy?: Remedy): void {
    const count = (this.counts[code] ?? 0) + 1;
    this.counts[code] = count;
    if (count > MAX_LISTED_COUNT && !this.onFinding) return;
    const [message, ...records] = describe();
    const effect = FINDING_EFFECTS[code];
    const finding = { code, failing: effect === "failed", effect, message, ...(remedy && { remedy }), records };
    if (count <= MAX_LISTED_COUNT) this.listed.push(finding);
    this.onFinding?.(finding);
  }

  /** Returns the listed findings, the most severe first. */
  list(): Finding[] {
    return this.listed.toSorted(
      (a, b) => EFFECTS_BY_SEVERITY.indexOf(a.effect) - EFFECTS_BY_SEVERITY.indexOf(b.effect),
    );
  }
}
