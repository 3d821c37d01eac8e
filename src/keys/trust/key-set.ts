// Reads the keys that a user trusts, with the constraints that a JWK puts on its key.
import { createInvalidArgumentError, expectReceiptHashError, quoteText } from "../../core/errors.ts";
import { ALGORITHMS, createInvalidKeyError, quoteValue, UnsupportedKeyError } from "../algorithms.ts";
import { convertCryptoKey, importKeyMaterial, isCryptoKey, type PublicKeyInput } from "../import-key.ts";
import { type KeyMaterial, parseKeyFile, serializeKeyInput } from "../key-files.ts";
import { addToKeyCache, type PublicKey } from "../public-key.ts";

/** The members of a JWK that name its owner and limit what it may sign. */
export interface KeyConstraints {
  /** In seconds since 1970. The period includes `nbf` and excludes `exp`. */
  nbf?: number;
  exp?: number;
  agents?: string[];
  revoked?: true;
  issuer?: string;
  /** Set only for RSA and P-384, which have several signature schemes. */
  alg?: string;
  /** Set if the JWK is not for verifying. Its period and agents then only narrow the trust from another listing. */
  skipped?: true;
}

export interface TrustedKey {
  key: PublicKey;
  terms: KeyConstraints;
}

export interface KeySet {
  keys: TrustedKey[];
  /** One sentence for each key that was skipped, which names it and gives the reason. */
  skippedKeys: string[];
}

/** Whether `terms` limits the key to a period or to some agents. */
export const hasScope = ({ nbf, exp, agents }: KeyConstraints): boolean => (nbf ?? exp ?? agents) !== undefined;

type Jwk = Record<string, unknown>;

/** As seconds this is after the year 5000, and as milliseconds it is in 1973. */
const MAX_EPOCH_SECONDS = 1e11;

function parseStringList(value: unknown, name: string): string[] | undefined {
  if (value === undefined || value === null) return undefined;
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value;
  throw createInvalidKeyError(`the JWK's "${name}" must be an array of strings`);
}

function parseConstraints(jwk: Jwk): KeyConstraints {
  const terms: KeyConstraints = {};
  for (const name of ["nbf", "exp"] as const) {
    const seconds = jwk[name];
    if (seconds === undefined) continue;
    // JSON.stringify writes NaN as null, so null may be the result of a failed date calculation.
    if (typeof seconds !== "number" || Math.abs(seconds) > MAX_EPOCH_SECONDS)
      throw createInvalidKeyError(`the JWK's "${name}" must be a number of seconds (not milliseconds) since 1970`);
    terms[name] = seconds;
  }
  const agents = parseStringList(jwk.agents, "agents");
  if (agents) terms.agents = agents;
  if ((jwk.revoked ?? false) !== false) terms.revoked = true;
  if (typeof jwk.issuer === "string") terms.issuer = jwk.issuer;
  else if ((jwk.issuer ?? undefined) !== undefined) throw createInvalidKeyError('the JWK\'s "issuer" must be a string');
  return terms;
}

/** Returns the reason unless `use`, `key_ops` and `alg` allow verifying signatures (RFC 7517, sections 4.2 to 4.4). */
function findPurposeProblem({ use, key_ops: operations, alg }: Jwk, { algorithm }: PublicKey): string | undefined {
  if ((use ?? "sig") !== "sig") return `the JWK's "use" is ${quoteValue(use)}, so it is not for signatures`;
  if (parseStringList(operations, "key_ops")?.includes("verify") === false)
    return 'the JWK\'s "key_ops" does not include "verify", so it is not for signatures';
  const { algs } = ALGORITHMS[algorithm];
  if (algs.includes((alg ?? algs[0]) as string)) return undefined;
  return `the JWK's "alg" is ${quoteValue(alg)}, and not ${algs.join(" or ")}`;
}

async function importKeySet(materials: KeyMaterial[]): Promise<KeySet> {
  const { keys, skippedKeys }: KeySet = { keys: [], skippedKeys: [] };
  for (const [index, material] of materials.entries()) {
    const jwk: Jwk = "jwk" in material ? material.jwk : {};
    try {
      const [key, terms] = [await importKeyMaterial(material), parseConstraints(jwk)];
      // A revocation is never skipped: the same key may also be listed without it.
      const problem = !terms.revoked && findPurposeProblem(jwk, key);
      if (problem && hasScope(terms)) keys.push({ key, terms: { ...terms, skipped: true } });
      if (problem) throw new UnsupportedKeyError(problem);
      if (typeof jwk.alg === "string" && !terms.revoked && ["rsa", "p384"].includes(key.algorithm)) terms.alg = jwk.alg;
      keys.push({ key, terms });
    } catch (error) {
      if (materials.length === 1) throw error;
      const name = `${index + 1}${typeof jwk.kid === "string" ? ` (${quoteText(jwk.kid)})` : ""}`;
      const { message } = expectReceiptHashError(error);
      if (!(error instanceof UnsupportedKeyError)) throw createInvalidKeyError(`key ${name}: ${message}`);
      skippedKeys.push(`Key ${name} of a key set was skipped: ${message}.`);
    }
  }
  if (skippedKeys.length < materials.length) return { keys, skippedKeys };
  throw createInvalidKeyError(`none of the ${materials.length} keys can verify signatures. ${skippedKeys[0]}`);
}

/** Callers pass the same key file with each record. */
const keySetsByText = /* @__PURE__ */ new Map<string, KeySet>();
const MAX_CACHED_TEXT_LENGTH = 64 * 1024;

/** The keys in one input, which is copied before the first `await`. */
export async function readKeyInput(input: PublicKeyInput): Promise<KeySet> {
  if (typeof input !== "string" && isCryptoKey(input))
    return { keys: [{ key: await convertCryptoKey(input), terms: {} }], skippedKeys: [] };
  const text = serializeKeyInput(input);
  const cached = keySetsByText.get(text);
  if (cached) return cached;
  const keySet = await importKeySet(parseKeyFile(text));
  return text.length > MAX_CACHED_TEXT_LENGTH ? keySet : addToKeyCache(keySetsByText, text, keySet);
}

export async function readKeyInputs(inputs: readonly PublicKeyInput[] = []): Promise<KeySet> {
  if (!Array.isArray(inputs)) throw createInvalidArgumentError("publicKeys must be an array");
  if (inputs.length === 1) return readKeyInput(inputs[0]);
  const keySets = await Promise.all(inputs.map(readKeyInput));
  return { keys: keySets.flatMap(({ keys }) => keys), skippedKeys: keySets.flatMap(({ skippedKeys }) => skippedKeys) };
}
