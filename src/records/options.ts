// The options that decide a verdict, for one record or for an archive.
import { decodeUtf8, isBytes } from "../core/bytes.ts";
import { createInvalidArgumentError, formatChoices } from "../core/errors.ts";
import { encodeBase64 } from "../hash/engine/base64.ts";
import { createProfile, type ProfileLike } from "../hash/profile/presets.ts";
import type { HashingProfile } from "../hash/profile/schema.ts";
import type { PublicKeyInput } from "../keys/import-key.ts";
import type { SecretOptions } from "../keys/trust/secrets.ts";
import { type SignedMessage, validateSignedMessage } from "./receipt/format.ts";

export const REQUIRED_CHECKS = ["content", "heads", "time"] as const;
export type RequiredCheck = (typeof REQUIRED_CHECKS)[number];

/** The content of a file, as text or bytes; or an array of several. */
export type FileContents = string | Uint8Array | readonly (string | Uint8Array)[];

export interface TrustOptions {
  /** What must have been checked. Otherwise the verdict is at best `incomplete`. */
  requiredChecks?: readonly RequiredCheck[] | undefined;
  /** The keys that you trust; an entry may hold several. Without one, a verdict is at best `incomplete`. */
  publicKeys?: readonly PublicKeyInput[] | undefined;
  signal?: AbortSignal | undefined;
}

export interface ReceiptOptions extends TrustOptions, SecretOptions {
  /** The profile for a side that records none. It never overrides a recorded one. */
  assumeProfile?: ProfileLike | undefined;
  /** The default is `prefixed`: the string `sha256:<hex>`. */
  signedMessage?: SignedMessage | undefined;
  /** Accepts integers whose canonical form is a different number, by rounding them as RFC 8785 does. */
  roundIntegers?: boolean | undefined;
  /** The root certificates of the time-stamping authorities that you trust, in PEM or DER. */
  tsaRootCertificates?: FileContents | undefined;
}

export interface StatementOptions extends TrustOptions {
  /** False refuses Statements under `legacy-sortkeys-json-v0`. */
  allowLegacy?: boolean | undefined;
  /** The one predicate type to accept. */
  predicateType?: string | undefined;
  /** True requires no canonical form of any Statement that declares none, unless its predicate type defines one. */
  plainDsse?: boolean | undefined;
}

export const RECEIPT_OPTIONS = [
  "salt",
  "key",
  "assumeProfile",
  "signedMessage",
  "roundIntegers",
  "tsaRootCertificates",
];
export const STATEMENT_OPTIONS = ["allowLegacy", "predicateType", "plainDsse", "subjects"];

/** The options as serializable data, with the defaults applied. */
export interface VerificationRules {
  assumeProfile: HashingProfile | undefined;
  signedMessage: SignedMessage;
  roundIntegers: boolean;
  allowLegacy: boolean;
  predicateType: string | undefined;
  plainDsse: boolean;
  /** These three are undefined rather than empty. */
  requiredChecks: RequiredCheck[] | undefined;
  /** In PEM. */
  tsaRootCertificates: string[] | undefined;
  /** The text of each published checkpoint, which proofs are compared with. */
  checkpoints: string[] | undefined;
}

const omitEmpty = <Item>(items: Item[]): Item[] | undefined => (items.length > 0 ? items : undefined);

export function listFileContents(contents: FileContents | undefined, name: string): (string | Uint8Array)[] {
  if (contents === undefined) return [];
  const list = [contents].flat();
  if (list.every((content) => typeof content === "string" || isBytes(content))) return list;
  throw createInvalidArgumentError(`${name} must be a string or a Uint8Array, or an array of them`);
}

function convertToPem(certificate: string | Uint8Array): string {
  if (typeof certificate === "string") return certificate;
  const text = decodeUtf8(certificate);
  return text.includes("-----BEGIN")
    ? text
    : `-----BEGIN CERTIFICATE-----\n${encodeBase64(certificate)}\n-----END CERTIFICATE-----\n`;
}

function validateRequiredChecks(names: unknown): RequiredCheck[] {
  if (names === undefined) return [];
  if (Array.isArray(names) && names.every((name) => REQUIRED_CHECKS.includes(name)))
    return REQUIRED_CHECKS.filter((name) => names.includes(name));
  throw createInvalidArgumentError(`requiredChecks must be an array, each of them ${formatChoices(REQUIRED_CHECKS)}`);
}

export function validateBoolean(value: unknown, name: string, defaultValue: boolean): boolean {
  if (value !== undefined && typeof value !== "boolean")
    throw createInvalidArgumentError(`${name} must be true or false`);
  return value ?? defaultValue;
}

export function resolveRules(
  options: ReceiptOptions & StatementOptions,
  checkpoints: readonly { text: string }[] = [],
): VerificationRules {
  const { assumeProfile, predicateType } = options;
  if (predicateType !== undefined && typeof predicateType !== "string")
    throw createInvalidArgumentError("predicateType must be a string");
  return {
    assumeProfile: assumeProfile === undefined ? undefined : createProfile(assumeProfile),
    signedMessage: validateSignedMessage(options.signedMessage),
    roundIntegers: validateBoolean(options.roundIntegers, "roundIntegers", false),
    allowLegacy: validateBoolean(options.allowLegacy, "allowLegacy", true),
    predicateType,
    plainDsse: validateBoolean(options.plainDsse, "plainDsse", false),
    requiredChecks: omitEmpty(validateRequiredChecks(options.requiredChecks)),
    tsaRootCertificates: omitEmpty(
      listFileContents(options.tsaRootCertificates, "tsaRootCertificates").map(convertToPem),
    ),
    checkpoints: omitEmpty(checkpoints.map(({ text }) => text)),
  };
}
