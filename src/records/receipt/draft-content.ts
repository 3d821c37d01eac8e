// Hashes a draft's input and output.

import type { Digest } from "../../core/digest.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../../core/errors.ts";
import { type AnyContent, hashAnyContent, selectPreset, unwrapContent } from "../../hash/any-content.ts";
import { NO_OPTIONS, resolveHashConfig } from "../../hash/config.ts";
import { createProfile, type Preset } from "../../hash/profile/presets.ts";
import { deriveSalt, type Secrets, saltedProfile, selectSecrets } from "../../hash/profile/salt.ts";
import type { HashingProfile } from "../../hash/profile/schema.ts";
import { isStreamSource, type StreamSource } from "../../hash/sources.ts";
import { consumeSource, StreamHasher, type StreamOptions } from "../../hash/streams.ts";
import type { LedgerDraft } from "./draft.ts";
import { isDigest, type Side } from "./format.ts";

export type SealContentSettings = Pick<StreamOptions, "salt" | "key" | "engine" | "roundIntegers" | "signal">;

/** One side of a draft. Sealing updates it in place. */
export interface DraftSide {
  name: Side;
  /** Undefined if the draft gave a digest, and for a stream that has been read. */
  content?: AnyContent | undefined;
  /** Undefined until `content` is hashed. */
  digest?: Digest | undefined;
  profile: HashingProfile;
  /** For hashing under `profile`. */
  options: StreamOptions;
  isStream: boolean;
  /** False if `profile` is the default for the content. */
  namesProfile: boolean;
}

/** Throws `error`, naming the side in a ReceiptHashError. Any other error is the caller's own, and is unchanged. */
export function throwSideError(name: Side, error: unknown): never {
  throw error instanceof ReceiptHashError
    ? new ReceiptHashError(error.code, `the ${name}: ${error.reason}`, error)
    : error;
}

export function resolveDraftSide(draft: LedgerDraft, name: Side): DraftSide {
  const isInput = name === "input";
  const rawContent = isInput ? draft.input : draft.output;
  const namedProfile = isInput ? draft.inputProfile : draft.outputProfile;
  const digest = isInput ? draft.inputHash : draft.outputHash;
  if ((rawContent === undefined) === (digest === undefined))
    throw createInvalidArgumentError(`give either ${name} or ${name}Hash`);
  if (digest !== undefined && !(isDigest(digest) && namedProfile))
    throw createInvalidArgumentError(`${name}Hash must be a digest, and needs the ${name}Profile it was made under`);
  try {
    const content = unwrapContent(rawContent as AnyContent);
    const profile = createProfile(namedProfile ?? selectPreset(content));
    if (digest && draft.id === undefined && (profile.salt_mode === "hkdf" || profile.salt_mode === "per_receipt"))
      throw createInvalidArgumentError(
        `${name}Hash is salted with a receipt's id, so give that id too; see createReceiptId`,
      );
    const isStream = isStreamSource(content);
    return { name, content, digest, profile, options: NO_OPTIONS, isStream, namesProfile: Boolean(namedProfile) };
  } catch (error) {
    throwSideError(name, error);
  }
}

export function resolveDraftSides(draft: LedgerDraft): DraftSide[] {
  return [resolveDraftSide(draft, "input"), resolveDraftSide(draft, "output")];
}

/** Sets the profile under which `side` is sealed, and selects the secrets for it. */
export function setSideProfile(
  side: DraftSide,
  profile: HashingProfile,
  receiptId: string,
  settings: SealContentSettings,
): void {
  const { engine, roundIntegers, signal } = settings;
  const { salt, key } = selectSecrets(profile, settings);
  side.profile = profile;
  side.options = { engine, roundIntegers, signal, receiptId, salt, key };
}

/** Salts `profile` for one side: under `hkdf` with a key, or else under `static` with a salt. */
export function saltSideProfile(profile: HashingProfile, name: Side, { salt, key }: Secrets): HashingProfile {
  if (key) return saltedProfile(profile, { key, info: name });
  return salt ? saltedProfile(profile, { mode: "static", salt }) : profile;
}

export function createPresetWithSameSalt(preset: Preset, { salt_mode, salt_reference }: HashingProfile) {
  return createProfile(preset, { salt_mode, salt_reference });
}

/** Refuses a secret that no profile takes: the caller would believe that the content is salted. */
export function assertSecretsUsed(sides: DraftSide[], secrets: Secrets): void {
  for (const name of ["salt", "key"] as const) {
    if (secrets[name] === undefined || sides.some(({ profile }) => selectSecrets(profile, secrets)[name])) continue;
    const reason = `a ${name} was given, but neither profile takes one; see saltedProfile`;
    throw new ReceiptHashError("salt-unexpected", reason);
  }
}

export function createSideHasher({ profile, options }: DraftSide): StreamHasher {
  return new StreamHasher(resolveHashConfig(profile, options), options);
}

/** Hashes a side that is a stream. */
export async function hashStreamSide(
  side: DraftSide,
  createHasher: (side: DraftSide) => Pick<StreamHasher, "add" | "digest" | "dispose"> = createSideHasher,
): Promise<void> {
  const source = side.content as StreamSource;
  side.content = undefined;
  side.digest = await consumeSource(
    source,
    (firstChunk) => {
      // Only its first chunk shows whether a stream that names no profile holds text or bytes.
      if (!side.namesProfile && typeof firstChunk === "string")
        side.profile = createPresetWithSameSalt("text", side.profile);
      return createHasher(side);
    },
    side.options.signal,
  ).catch((error) => throwSideError(side.name, error));
}

/** Reads the sides that are in memory before it returns. Returns a promise only if one is hashed asynchronously. */
export function hashBufferedSides(sides: DraftSide[]): Promise<unknown> | undefined {
  let hashing: Promise<unknown> | undefined;
  for (const side of sides) {
    try {
      // A stream can be read only once, so a missing or wrong secret for it is refused beforehand.
      if (side.isStream) deriveSalt(side.profile, side.options);
      if (side.isStream || side.digest) continue;
      const result = hashAnyContent(side.content as AnyContent, side.profile, side.options);
      if (typeof result === "string") side.digest = result;
      else {
        const hashed = result.then(
          (digest) => Object.assign(side, { digest }),
          (error) => throwSideError(side.name, error),
        );
        hashing = Promise.all([hashing, hashed]);
        // The call may fail for another reason before it awaits this.
        hashing.catch(() => {});
      }
    } catch (error) {
      throwSideError(side.name, error);
    }
  }
  return hashing;
}

/** Two streams are read concurrently, since one may wait for the other. */
export function hashStreamSides(sides: DraftSide[]): Promise<unknown> {
  return Promise.all(sides.map((side) => side.isStream && hashStreamSide(side)));
}
