export type Digest = `sha256:${string}`;

export const DIGEST_PREFIX_LENGTH = "sha256:".length;

/** Accepts a digest in either letter case, with or without its prefix, and with surrounding whitespace. */
export function tryParseDigest(text: unknown): Digest | undefined {
  const hex = typeof text === "string" && /^(?:sha256:)?([\da-f]{64})$/.exec(text.trim().toLowerCase())?.[1];
  return hex ? `sha256:${hex}` : undefined;
}
