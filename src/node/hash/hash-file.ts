import { statSync } from "node:fs";
import type { Digest } from "../../core/digest.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { NO_OPTIONS, resolveHashConfig } from "../../hash/config.ts";
import type { ProfileLike } from "../../hash/profile/presets.ts";
import { consumeSource, STREAM_OPTION_NAMES, StreamHasher, type StreamOptions } from "../../hash/streams.ts";
import { escapeFileName } from "../file-names.ts";
import { readFileChunks, runFileOperation } from "../files.ts";
import { withSha256Thread } from "./sha256-thread.ts";

/** Resolves to the digest of a file of any size. */
export async function hashFile(
  path: string,
  profile: ProfileLike,
  options: StreamOptions = NO_OPTIONS,
): Promise<Digest> {
  checkPropertyNames(options, STREAM_OPTION_NAMES, "the options");
  const config = resolveHashConfig(profile, options);
  const { signal } = options;
  const { size } = runFileOperation(path, () => statSync(path));
  return withSha256Thread(config, size, (sha256) =>
    consumeSource(
      readFileChunks(escapeFileName(path), { signal }),
      () => new StreamHasher(config, options, sha256),
      signal,
    ),
  );
}
