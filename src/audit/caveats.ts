// What a verdict does not cover, and what else its headline must say.
import { formatNumber } from "../core/display.ts";
import type { RequiredCheck } from "../records/options.ts";
import { MAX_LISTED_COUNT } from "./findings.ts";

export class Caveats {
  /** Short phrases that follow "not checked:". */
  readonly unchecked: string[] = [];
  /** Short phrases for everything else. */
  readonly notes: string[] = [];
  /** The phrases that contradict each check that a caller can require. */
  readonly shortfalls: Record<RequiredCheck, string[]> = { content: [], heads: [], time: [] };
  private readonly limitations: string[] = [];
  private limitationCount = 0;

  addUnchecked(phrase: string, requiredCheck?: RequiredCheck): void {
    if (this.unchecked.includes(phrase)) return;
    this.unchecked.push(phrase);
    if (requiredCheck) this.shortfalls[requiredCheck].push(`${phrase} not checked`);
  }

  addNote(phrase: string, requiredCheck?: RequiredCheck): void {
    if (!this.notes.includes(phrase)) this.notes.push(phrase);
    if (requiredCheck) this.shortfalls[requiredCheck].push(phrase);
  }

  /** `getSentence` is called only for the first MAX_LISTED_COUNT limitations. */
  addLimitation(getSentence: () => string): void {
    if (this.limitationCount++ < MAX_LISTED_COUNT) this.limitations.push(getSentence());
  }

  listLimitations(): string[] {
    const unlistedCount = this.limitationCount - this.limitations.length;
    return unlistedCount > 0
      ? [...this.limitations, `${formatNumber(unlistedCount)} more are not listed.`]
      : this.limitations;
  }
}
