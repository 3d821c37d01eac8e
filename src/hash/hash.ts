// One-shot hashing.
import { CHECK_UTF8, NFC } from "../core/abi.ts";
import type { Digest } from "../core/digest.ts";
import type { Content } from "../core/stage.ts";
import {
  checkHashOptions,
  type HashConfig,
  type HashOptions,
  NO_OPTIONS,
  resolveHashConfig,
  startPipeline,
  writeCanonicalValue,
} from "./config.ts";
import { type ContentInput, resolveContent } from "./content.ts";
import { createSha256 } from "./engine/dispatch.ts";
import { hashShortNfcString } from "./engine/short-strings.ts";
import type { ProfileLike } from "./profile/presets.ts";

/** `content` must have passed `resolveContent`. */
export function computeDigest(content: Content, config: HashConfig): Digest {
  if (typeof content === "string" && (config.steps & ~NFC) === CHECK_UTF8 && config.engine === "auto" && !config.salt) {
    const hex = hashShortNfcString(content);
    if (hex !== undefined) return `sha256:${hex}`;
  }
  const sha256 = createSha256(config.engine);
  startPipeline(config, sha256, content.length).write(content, true);
  return `sha256:${sha256.hex}`;
}

/** Returns the digest of text or bytes. Under a JSON profile, the content is JSON text. */
export function hash(content: ContentInput, profile: ProfileLike, options: HashOptions = NO_OPTIONS): Digest {
  checkHashOptions(options);
  const config = resolveHashConfig(profile, options);
  return computeDigest(resolveContent(content, config.acceptsStrings), config);
}

/** Returns the digest of a JS value under a JSON profile, which equals that of its JSON text. */
export function hashValue(value: unknown, profile: ProfileLike = "json", options: HashOptions = NO_OPTIONS): Digest {
  checkHashOptions(options);
  const config = resolveHashConfig(profile, options);
  const sha256 = createSha256(config.engine);
  writeCanonicalValue(config, value, sha256);
  return `sha256:${sha256.hex}`;
}
