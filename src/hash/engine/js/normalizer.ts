// The normalisation forms of UAX #15, as the standard states them: decompose, reorder, compose.
import { COMBINES_BACKWARD, MAX_NON_STARTERS, NFC, NFD, NFKC, NFKD } from "../../../core/abi.ts";
import { getPairKey, getUnicodeData } from "./unicode.ts";

// Hangul syllables compose and decompose by arithmetic (the Unicode Standard, section 3.12).
const SYLLABLE_BASE = 0xac00;
const LEADING_BASE = 0x1100;
const VOWEL_BASE = 0x1161;
const TRAILING_BASE = 0x11a7;
const LEADING_COUNT = 19;
const VOWEL_COUNT = 21;
const TRAILING_COUNT = 28;
const SYLLABLE_COUNT = LEADING_COUNT * VOWEL_COUNT * TRAILING_COUNT;

/** A run of ASCII can be copied as it is, except for its last character, which a mark may follow. */
const STABLE_ASCII_RUN = /[\0-\x7f]+(?=[\0-\x7f])/y;

function isInRange(codePoint: number, base: number, count: number): boolean {
  return codePoint >= base && codePoint < base + count;
}

function composeHangul(first: number, second: number): number | undefined {
  if (isInRange(first, LEADING_BASE, LEADING_COUNT) && isInRange(second, VOWEL_BASE, VOWEL_COUNT)) {
    return SYLLABLE_BASE + ((first - LEADING_BASE) * VOWEL_COUNT + second - VOWEL_BASE) * TRAILING_COUNT;
  }
  const isLvSyllable =
    isInRange(first, SYLLABLE_BASE, SYLLABLE_COUNT) && (first - SYLLABLE_BASE) % TRAILING_COUNT === 0;
  return isLvSyllable && isInRange(second, TRAILING_BASE + 1, TRAILING_COUNT - 1)
    ? first + second - TRAILING_BASE
    : undefined;
}

export class Normalizer {
  /** The index in the last text of the character that made a run of non-starters too long. */
  faultIndex = 0;
  private readonly data = getUnicodeData();
  private readonly isComposing: boolean;
  /** The flag of the characters that this form decomposes. */
  private readonly decompositionFlag: number;
  private output = "";
  // Pending until the next starter, since later characters may still change them.
  private starter: number | undefined;
  private marks: { codePoint: number; combiningClass: number }[] = [];

  constructor(form: number) {
    this.isComposing = form === NFC || form === NFKC;
    this.decompositionFlag = form === NFC || form === NFD ? NFD : NFKD;
  }

  /** Returns the text that is now final, or undefined past the limit on non-starters. */
  normalizeChunk(text: string, isLast: boolean): string | undefined {
    this.output = "";
    for (let index = 0; index < text.length; ) {
      const codePoint = text.codePointAt(index) as number;
      STABLE_ASCII_RUN.lastIndex = index;
      if (codePoint < 0x80 && STABLE_ASCII_RUN.test(text)) {
        this.flushPending();
        this.output += text.slice(index, STABLE_ASCII_RUN.lastIndex);
        index = STABLE_ASCII_RUN.lastIndex;
        continue;
      }
      this.faultIndex = index;
      if (!this.decompose(codePoint)) return undefined;
      index += codePoint > 0xffff ? 2 : 1;
    }
    if (isLast) this.flushPending();
    return this.output;
  }

  /** Returns the characters that are consumed but not yet final. */
  getPendingText(): string {
    const marks = this.marks.map(({ codePoint }) => codePoint);
    return String.fromCodePoint(...(this.starter === undefined ? marks : [this.starter, ...marks]));
  }

  /** Returns false if the pending marks exceed MAX_NON_STARTERS. */
  private decompose(codePoint: number): boolean {
    if (isInRange(codePoint, SYLLABLE_BASE, SYLLABLE_COUNT)) {
      const index = codePoint - SYLLABLE_BASE;
      const lvIndex = Math.floor(index / TRAILING_COUNT);
      this.addStarter(LEADING_BASE + Math.floor(lvIndex / VOWEL_COUNT), false);
      this.addStarter(VOWEL_BASE + (lvIndex % VOWEL_COUNT), true);
      if (index % TRAILING_COUNT) this.addStarter(TRAILING_BASE + (index % TRAILING_COUNT), true);
      return true;
    }
    const character = this.data.characters.get(codePoint);
    const flags = character?.flags ?? 0;
    if (character && flags & this.decompositionFlag) return character.mapping.every((part) => this.decompose(part));
    if (character?.combiningClass) this.marks.push({ codePoint, combiningClass: character.combiningClass });
    else this.addStarter(codePoint, (flags & COMBINES_BACKWARD) !== 0);
    return this.marks.length <= MAX_NON_STARTERS;
  }

  private addStarter(codePoint: number, combinesBackward: boolean): void {
    this.reorderAndComposeMarks();
    if (combinesBackward && !this.marks.length && this.compose(codePoint)) return;
    this.writePending();
    this.starter = codePoint;
  }

  /** Composes a character with the starter, if they have a primary composite. */
  private compose(second: number): boolean {
    if (!this.isComposing || this.starter === undefined) return false;
    const composite = composeHangul(this.starter, second) ?? this.data.composites.get(getPairKey(this.starter, second));
    this.starter = composite ?? this.starter;
    return composite !== undefined;
  }

  /** Puts the marks in canonical order, and composes each unblocked mark with the starter. */
  private reorderAndComposeMarks(): void {
    if (!this.marks.length) return;
    let blockedClass = 0;
    this.marks.sort((a, b) => a.combiningClass - b.combiningClass);
    this.marks = this.marks.filter(({ codePoint, combiningClass }) => {
      if (combiningClass !== blockedClass && this.compose(codePoint)) return false;
      blockedClass = combiningClass;
      return true;
    });
  }

  private flushPending(): void {
    this.reorderAndComposeMarks();
    this.writePending();
  }

  private writePending(): void {
    if (this.starter !== undefined) this.output += String.fromCodePoint(this.starter);
    for (const { codePoint } of this.marks) this.output += String.fromCodePoint(codePoint);
    this.starter = undefined;
    if (this.marks.length) this.marks = [];
  }
}
