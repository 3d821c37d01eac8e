// Content, and its digest under any steps. An explanation asks for about a hundred digests, but for any one content
// most steps change nothing or are sure to be refused. Those are detected once, and then skipped.
import { CANONICAL_JSON, CHECK_UTF8, DECODE_BASE64, FORM_MASK, ROUND_INTEGERS, STRIP_CR } from "../../core/abi.ts";
import { CR } from "../../core/characters.ts";
import { catchValidationError } from "../../core/errors.ts";
import { ByteCollector } from "../../core/stage.ts";
import { type HashConfig, startPipeline } from "../config.ts";
import { createPipeline, createSha256 } from "../engine/dispatch.ts";
import { DIALECT_STEPS } from "../json/dialects.ts";
import type { ContentVariant } from "./variant.ts";

/** These accept all the JSON that any profile does. */
const LENIENT_JSON = DIALECT_STEPS["signatrust-deterministic-json-v1"] | CHECK_UTF8 | ROUND_INTEGERS;

function isAscii(bytes: Uint8Array): boolean {
  for (let offset = 0; offset < bytes.length; offset++) if (bytes[offset] >= 0x80) return false;
  return true;
}

function memoize<Value>(compute: () => Value): () => Value {
  let cached: { value: Value } | undefined;
  return () => {
    cached ??= { value: compute() };
    return cached.value;
  };
}

export class MemoizedContent {
  readonly bytes: Uint8Array;
  private readonly config: HashConfig;
  private readonly digests = new Map<number, string | undefined>();

  readonly writeTo: ContentVariant["writeTo"] = (stage) => stage.write(this.bytes, true);
  /** The content as canonical JSON, if it is JSON. */
  readonly getCanonical = memoize((): MemoizedContent | undefined =>
    this.isText() ? this.transform(LENIENT_JSON) : undefined,
  );
  readonly isText = memoize(() => this.isAscii() || this.getCachedDigest(CHECK_UTF8) !== undefined);
  private readonly getDecoded = memoize(() => this.transform(DECODE_BASE64));
  readonly isAscii = memoize(() => isAscii(this.bytes));
  private readonly hasCr = memoize(() => this.bytes.includes(CR));

  constructor(bytes: Uint8Array, config: HashConfig) {
    this.bytes = bytes;
    this.config = config;
  }

  /** Returns the output of `steps` on what `writeContent` writes, or undefined if they refuse it. */
  transform(steps: number, writeContent = this.writeTo): MemoizedContent | undefined {
    return catchValidationError(() => {
      const collector = new ByteCollector();
      writeContent(createPipeline(steps, this.config.engine, collector));
      return new MemoizedContent(collector.takeBytes(), this.config);
    });
  }

  /** The hex digest of that output, with the configuration's salt. */
  computeDigest(steps: number, writeContent = this.writeTo): string | undefined {
    return catchValidationError(() => {
      const sha256 = createSha256(this.config.engine);
      writeContent(startPipeline({ ...this.config, steps }, sha256, 0));
      return sha256.hex;
    });
  }

  /** Undefined if the steps refuse the content. */
  getDigest(steps: number): string | undefined {
    if (steps & DECODE_BASE64) return this.getDecoded()?.getDigest(steps & ~DECODE_BASE64);
    if (steps & CHECK_UTF8 && !this.isText()) return undefined;
    if (steps & CANONICAL_JSON) return this.getJsonDigest(steps);
    const form = steps & FORM_MASK && !this.isAscii() ? (steps & FORM_MASK) | CHECK_UTF8 : 0;
    return this.getCachedDigest(form | (steps & STRIP_CR && this.hasCr() ? STRIP_CR : 0));
  }

  /** For text, and one of the Unicode forms. */
  isChangedBy(form: number): boolean {
    return !this.isAscii() && this.getDigest(form | CHECK_UTF8) !== this.getDigest(0);
  }

  private getJsonDigest(steps: number): string | undefined {
    const canonical = this.getCanonical();
    if (!canonical) return undefined;
    // Canonical text escapes only characters that no form changes, so if it is normal, so is each of its strings.
    const effectiveSteps = steps & FORM_MASK && !canonical.isChangedBy(steps & FORM_MASK) ? steps & ~FORM_MASK : steps;
    // Rounding matters only to content that is refused without it.
    return this.getCachedDigest(effectiveSteps & ~ROUND_INTEGERS) ?? this.getCachedDigest(effectiveSteps);
  }

  private getCachedDigest(steps: number): string | undefined {
    if (!this.digests.has(steps)) this.digests.set(steps, this.computeDigest(steps));
    return this.digests.get(steps);
  }
}
