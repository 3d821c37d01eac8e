// Turns a call's profile and options into the steps, salt and engine of a pipeline.
import * as abi from "../core/abi.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../core/errors.ts";
import { checkPropertyNames } from "../core/options.ts";
import type { Content, Stage } from "../core/stage.ts";
import { createPipeline, writeValue } from "./engine/dispatch.ts";
import { checkEngine, type Engine } from "./engine/engines.ts";
import { DIALECT_STEPS } from "./json/dialects.ts";
import { fitsInEngine, SpillingPipeline } from "./large-objects.ts";
import { createProfile, type ProfileLike } from "./profile/presets.ts";
import { deriveSalt, type SaltInputs } from "./profile/salt.ts";
import type { HashingProfile } from "./profile/schema.ts";

export interface HashOptions extends SaltInputs {
  /** Every engine gives the same digest. `auto`, the default, is the fastest. */
  engine?: Engine | undefined;
  /** Rounds an integer whose canonical form is a different number, as RFC 8785 does, instead of refusing it. */
  roundIntegers?: boolean | undefined;
  /** Refuses JSON text, with `too-large`, if one of its objects needs more than this while its keys are sorted. */
  maxBufferedBytes?: number | undefined;
}

export interface HashConfig {
  steps: number;
  acceptsStrings: boolean;
  salt: Uint8Array | undefined;
  engine: Engine;
  maxBufferedBytes: number | undefined;
}

const NORMALIZATION_STEPS: Record<HashingProfile["normalization"], number> = {
  none: 0,
  NFC: abi.NFC,
  NFD: abi.NFD,
  NFKC: abi.NFKC,
  NFKD: abi.NFKD,
  "strip-cr": abi.STRIP_CR,
  "NFC+strip-cr": abi.NFC | abi.STRIP_CR,
};

export function getProfileSteps({
  encoding,
  normalization,
  canonicalization_profile: dialect,
}: HashingProfile): number {
  let steps = NORMALIZATION_STEPS[normalization];
  if (dialect !== "none") steps |= DIALECT_STEPS[dialect];
  if (encoding === "utf-8" || steps & (abi.FORM_MASK | abi.CANONICAL_JSON)) steps |= abi.CHECK_UTF8;
  return encoding === "base64" ? steps | abi.DECODE_BASE64 : steps;
}

export const NO_OPTIONS = {};
export const HASH_OPTION_NAMES = ["engine", "roundIntegers", "maxBufferedBytes", "salt", "key", "receiptId"];

export function checkHashOptions(options: HashOptions): void {
  if (options !== NO_OPTIONS) checkPropertyNames(options, HASH_OPTION_NAMES, "the options");
}

export function resolveHashConfig(profileLike: ProfileLike, options: HashOptions): HashConfig {
  const { maxBufferedBytes } = options;
  if (maxBufferedBytes !== undefined && !(typeof maxBufferedBytes === "number" && maxBufferedBytes > 0))
    throw createInvalidArgumentError(
      `maxBufferedBytes must be a positive number, not the ${typeof maxBufferedBytes} ${String(maxBufferedBytes)}`,
    );
  const profile = createProfile(profileLike);
  const steps = getProfileSteps(profile);
  return {
    steps: options.roundIntegers === true && steps & abi.CANONICAL_JSON ? steps | abi.ROUND_INTEGERS : steps,
    acceptsStrings: profile.encoding !== "binary",
    salt: deriveSalt(profile, options),
    engine: checkEngine(options.engine),
    maxBufferedBytes,
  };
}

/** Writes the salt, and returns the pipeline for the content. `length` is that of content that comes in one chunk. */
export function startPipeline(config: HashConfig, sink: Stage, length = Number.POSITIVE_INFINITY): Stage<Content> {
  const { steps, salt, engine } = config;
  if (salt) sink.write(salt, false);
  return steps & abi.CANONICAL_JSON && !fitsInEngine(length, config)
    ? new SpillingPipeline(config, sink)
    : createPipeline(steps, engine, sink);
}

/** The caller never sees the intermediate text of a value, so an offset into it would mislead. */
function omitErrorOffsets(stage: Stage): Stage {
  return {
    write(chunk, isLast) {
      try {
        stage.write(chunk, isLast);
      } catch (error) {
        throw error instanceof ReceiptHashError
          ? new ReceiptHashError(error.code, error.reason, { pointer: error.pointer })
          : error;
      }
    },
  };
}

/** Writes the salt, and then the canonical text of a JS value. */
export function writeCanonicalValue({ steps, salt, engine }: HashConfig, value: unknown, sha256: Stage): void {
  if (!(steps & abi.CANONICAL_JSON))
    throw createInvalidArgumentError("a value can only be hashed under a profile with a canonicalization_profile");
  if (salt) sha256.write(salt, false);
  // Normalising can change the order of keys, so then the written text is canonicalised once more.
  const normalizes = steps & (abi.FORM_MASK | abi.STRIP_CR);
  const sink = normalizes ? omitErrorOffsets(createPipeline(steps & ~abi.DECODE_BASE64, engine, sha256)) : sha256;
  writeValue(value, steps, engine, sink);
}
