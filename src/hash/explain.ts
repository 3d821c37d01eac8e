// Finds what reproduces a digest: another profile, an accidental transformation, or both.
import { ROUND_INTEGERS } from "../core/abi.ts";
import { concatBytes, encodeUtf8 } from "../core/bytes.ts";
import { DIGEST_PREFIX_LENGTH, tryParseDigest } from "../core/digest.ts";
import { createInvalidArgumentError } from "../core/errors.ts";
import { TimeSlicer } from "../core/event-loop.ts";
import { checkPropertyNames } from "../core/options.ts";
import type { Content } from "../core/stage.ts";
import { unwrapSource } from "./any-content.ts";
import { resolveHashConfig } from "./config.ts";
import { type ContentInput, isContent } from "./content.ts";
import { MemoizedContent } from "./explain/memoized-content.ts";
import { generateAttempts } from "./explain/search.ts";
import type { Transformation } from "./explain/variant.ts";
import { createProfile, type ProfileLike } from "./profile/presets.ts";
import type { HashingProfile } from "./profile/schema.ts";
import type { StreamSource } from "./sources.ts";
import { consumeSource, STREAM_OPTION_NAMES, type StreamOptions } from "./streams.ts";

export interface ExplainOptions extends StreamOptions {
  /** The profile that was expected. It is tried first, and its salt is used throughout. */
  profile?: ProfileLike | undefined;
}

export interface Explanation {
  profile: HashingProfile;
  /** What had happened to the content before it was hashed under that profile. Empty if nothing had. */
  accidents: string[];
  /** The same, as a sentence. */
  description: string;
}

function formatExplanation(
  { encoding, normalization, canonicalization_profile: dialect }: HashingProfile,
  transformations: Transformation[],
): string {
  const changes = transformations.map((transformation) => ` ${transformation.description}`).join(" and");
  return `the digest is that of the content${changes}, under encoding ${encoding}, normalization ${normalization} and canonicalization ${dialect}`;
}

async function readStream(source: StreamSource, signal: AbortSignal | undefined): Promise<Content> {
  const parts: Content[] = [];
  // A source may reuse its buffer.
  const add = (chunk: Content): undefined => void parts.push(typeof chunk === "string" ? chunk : new Uint8Array(chunk));
  await consumeSource(source, () => ({ add, digest: async () => {} }), signal);
  if (parts.every((part) => typeof part === "string")) return parts.join("");
  return concatBytes(parts.map((part) => (typeof part === "string" ? encodeUtf8(part) : part)));
}

/** Resolves to what reproduces `digest` from `source`, or to undefined. It is a hint, and proves nothing about a record. */
export async function explainMismatch(
  source: ContentInput | StreamSource | Request | Response,
  digest: string,
  options: ExplainOptions = {},
): Promise<Explanation | undefined> {
  checkPropertyNames(options, [...STREAM_OPTION_NAMES, "profile"], "the options");
  const given = unwrapSource(source);
  const hex = tryParseDigest(String(digest))?.slice(DIGEST_PREFIX_LENGTH);
  if (!hex) throw createInvalidArgumentError('the digest must be "sha256:" and 64 hex digits');
  const expected = createProfile(options.profile ?? "binary");
  const config = resolveHashConfig(expected, options);
  options.signal?.throwIfAborted();
  const content = isContent(given) ? given : await readStream(given, options.signal);
  if (typeof content === "string" && !content.isWellFormed()) return undefined;

  // The caller may modify its bytes while the search waits for its next time slice.
  const bytes =
    typeof content === "string" ? encodeUtf8(content) : content === given ? new Uint8Array(content) : content;
  const slicer = new TimeSlicer(options.signal);
  const rounding = options.roundIntegers === true ? ROUND_INTEGERS : 0;
  for (const attempt of generateAttempts(
    new MemoizedContent(bytes, config),
    options.profile ? [expected] : [],
    rounding,
  )) {
    if (attempt.hex === hex) {
      const { salt_mode, salt_reference } = expected;
      const profile = createProfile(attempt.profile, { salt_mode, salt_reference });
      const { transformations } = attempt;
      const description = formatExplanation(profile, transformations);
      return { profile, accidents: transformations.map(({ code }) => code), description };
    }
    const pause = slicer.addWork(bytes.length);
    if (pause) await pause;
  }
  return undefined;
}
