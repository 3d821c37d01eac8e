// One run of the developers' view: hashes text or a file, and explains a mismatch with the expected digest.
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import { renderCode, renderDefinitionList } from "../../../audit/report/components.ts";
import { type HtmlContent, html } from "../../../audit/report/html.ts";
import { concatBytes } from "../../../core/bytes.ts";
import { type Digest, tryParseDigest } from "../../../core/digest.ts";
import { formatCount, formatNumber } from "../../../core/display.ts";
import { createInvalidArgumentError } from "../../../core/errors.ts";
import { parseJson } from "../../../hash/canonical.ts";
import { type HashOptions, resolveHashConfig } from "../../../hash/config.ts";
import { createAsyncSha256 } from "../../../hash/engine/dispatch.ts";
import { explainMismatch } from "../../../hash/explain.ts";
import { createProfile, type Preset } from "../../../hash/profile/presets.ts";
import { type HashingProfile, parseProfile } from "../../../hash/profile/schema.ts";
import { consumeSource, StreamHasher } from "../../../hash/streams.ts";
import { SecretRing } from "../../../keys/trust/secrets.ts";
import { type HashJobRequest, type JobResult, reportProgress } from "../messages.ts";
import { renderNotice } from "../notice.ts";
import { openBlob, readBlob } from "./blobs.ts";
import { ignoreCorruption } from "./entries.ts";

const MAX_SHOWN_BYTES = 256;
/** The same as for the `explain` command, since the search holds the content in memory. */
const MAX_EXPLAINED_BYTES = 256 * 1024 * 1024;

function createSaltOptions({ secretHex, receiptId }: HashJobRequest, profile: HashingProfile): HashOptions {
  if (profile.salt_mode === "none") return {};
  if (!/^\s*(?:[\da-f]{2})*\s*$/i.test(secretHex))
    throw createInvalidArgumentError("the secret must be an even number of hex digits");
  const secrets = secretHex.trim() ? [hexToBytes(secretHex.trim())] : [];
  const { candidates, missingSecretCheck } = new SecretRing({ salt: secrets, key: secrets }).getCandidates(profile);
  if (candidates.length === 0) throw createInvalidArgumentError(missingSecretCheck?.message as string);
  return { ...candidates[0], receiptId: receiptId || undefined };
}

/** Resolves to the digest, and to its display with the first bytes that were hashed after the salt. */
async function hashFile(file: File, profile: HashingProfile, options: HashOptions): Promise<[Digest, HtmlContent]> {
  const config = resolveHashConfig(profile, options);
  const saltLength = config.salt?.length ?? 0;
  const sha256 = createAsyncSha256(config.engine);
  const firstChunks: Uint8Array[] = [];
  let byteCount = -saltLength;
  const recordingSha256 = {
    write(chunk: Uint8Array, isLast: boolean): void {
      if (byteCount < MAX_SHOWN_BYTES) firstChunks.push(chunk.slice(0, MAX_SHOWN_BYTES - byteCount));
      byteCount += chunk.length;
      sha256.write(chunk, isLast);
    },
    get hex() {
      return sha256.hex;
    },
  };
  const digest = await consumeSource(
    openBlob(file),
    () => new StreamHasher(config, options, recordingSha256),
    undefined,
  );
  const firstBytes = concatBytes(firstChunks).slice(saltLength);
  // `html` escapes the other control characters.
  const text = new TextDecoder("utf-8", { ignoreBOM: true })
    .decode(firstBytes, { stream: true })
    .replace(/[\t\n\r]/g, (character) => JSON.stringify(character).slice(1, -1));
  const hex = bytesToHex(firstBytes).replace(/.{16}\B/g, "$& ");
  const details = renderDefinitionList([
    ["Digest", renderCode(digest)],
    ["Bytes hashed", formatCount(byteCount, "byte")],
    ["First canonical bytes", renderCode(text)],
    ["The same in hex", hex && html`<code id="first-hex">${hex}</code>`],
  ]);
  return [digest, details];
}

async function explainDifference(
  file: File,
  digest: string,
  profile: HashingProfile,
  options: HashOptions,
): Promise<HtmlContent> {
  const renderDifference = (text: string): HtmlContent =>
    renderNotice("failed", "It differs from the expected digest", text);
  if (file.size > MAX_EXPLAINED_BYTES)
    return renderDifference(
      `Only content of up to ${formatNumber(MAX_EXPLAINED_BYTES)} bytes is searched for the cause.`,
    );
  reportProgress("Searching for the cause of the mismatch");
  const explanation = await explainMismatch(readBlob(file), digest, { ...options, profile });
  if (!explanation)
    return renderDifference(
      "No other profile or common accident gives it. The content differs, or it was hashed with another salt.",
    );
  return [
    renderDifference(`Found the cause: ${explanation.description}.`),
    renderDefinitionList([["Profile that matches", renderCode(JSON.stringify(explanation.profile))]]),
  ];
}

export async function runHashJob(request: HashJobRequest, result: JobResult): Promise<void> {
  const { text, preset, customProfile, expectedDigest, file = new File([text], "the text") } = request;
  if (!request.file && !text.isWellFormed())
    throw createInvalidArgumentError("the text has a lone surrogate, which is not a Unicode character");
  const profile = preset === "custom" ? parseProfile(parseJson(customProfile)) : createProfile(preset as Preset);
  const options = { ...createSaltOptions(request, profile), roundIntegers: request.roundsIntegers };
  // Content that this profile refuses may still have the expected digest under another.
  const [digest, details] = await hashFile(file, profile, options).catch((error) => {
    ignoreCorruption(error);
    result.error = error.message;
    return [];
  });
  const expected = tryParseDigest(expectedDigest);
  let comparison: HtmlContent;
  if (expected && expected === digest) comparison = renderNotice("verified", "It matches the expected digest");
  else if (expected) comparison = await explainDifference(file, expected, profile, options);
  else if (expectedDigest.trim())
    comparison = renderNotice(
      "failed",
      "Cannot compare",
      'The expected digest must be 64 hex digits, with or without "sha256:".',
    );
  result.body = html`${comparison}${details}`.text;
}
