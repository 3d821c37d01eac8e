// Adds a new key to a JWK Set, for `keygen --key-set`.
import { hash, type KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import { formatForDisplay } from "../../core/display.ts";
import { createInvalidArgumentError, quoteText } from "../../core/errors.ts";
import { parseJson } from "../../hash/canonical.ts";
import { createInvalidKeyError } from "../../keys/algorithms.ts";
import { type KeyConstraints, readKeyInput } from "../../keys/trust/key-set.ts";
import { formatKeyPeriod } from "../../keys/trust/trust.ts";
import { replaceFile } from "../../node/output-file.ts";
import { parseFile } from "./io.ts";

export interface KeySetFlags {
  keySet: string;
  agent?: string[] | undefined;
  issuer?: string | undefined;
  overlap?: string | undefined;
}

type Jwk = Omit<KeyConstraints, "revoked"> & {
  kty?: string;
  crv?: string;
  kid?: string;
  use?: string;
  revoked?: unknown;
};

async function parseKeySet(bytes: Uint8Array): Promise<{ keys: Jwk[] }> {
  if (bytes.length === 0) return { keys: [] };
  const set = Object(/^\s*\{/.test(Buffer.from(bytes).toString()) && parseJson(bytes));
  if (!Array.isArray(set.keys))
    throw createInvalidKeyError('this is not a JWK Set, which is JSON with an array of "keys"');
  if (set.keys.length > 0) await readKeyInput(bytes);
  return set;
}

const serializeAgents = ({ agents }: Jwk): string => JSON.stringify(agents?.toSorted() ?? null);

/** The keys that the new key replaces: those of its type that have no `exp` and match `--issuer` and `--agent`. */
function findPredecessors(keys: Jwk[], { kty, crv }: Jwk, { agent, issuer }: KeySetFlags): Jwk[] {
  const currentKeys = keys.filter(
    (key) =>
      key.kty === kty &&
      key.crv === crv &&
      key.use !== "enc" &&
      key.exp === undefined &&
      (issuer === undefined || key.issuer === issuer) &&
      (agent === undefined || serializeAgents(key) === serializeAgents({ agents: agent })),
  );
  if (new Set(currentKeys.map((key) => `${serializeAgents(key)} ${key.issuer}`)).size > 1)
    throw createInvalidArgumentError(
      "the set has current keys for several issuers or agents; say which to replace with --issuer and --agent",
    );
  return currentKeys;
}

export async function prepareKeySetUpdate(
  publicKey: KeyObject,
  flags: KeySetFlags,
): Promise<{ report: string; save(): void }> {
  const { keySet: path, overlap } = flags;
  if (overlap !== undefined && !/^\d{1,10}$/.test(overlap))
    throw createInvalidArgumentError(
      `--overlap must be a number of seconds, of 1 to 10 digits, not ${quoteText(overlap)}`,
    );
  const set = existsSync(path) ? await parseFile(path, parseKeySet) : { keys: [] };
  const jwk: Jwk = publicKey.export({ format: "jwk" });
  const predecessors = findPredecessors(set.keys, jwk, flags);
  const now = Math.floor(Date.now() / 1000);
  let expiryNote = predecessors.length > 0 ? "; the key before has no end date" : "";
  if (overlap !== undefined && predecessors.length > 0) {
    // Both periods include the current second, so that no receipt falls between them.
    const exp = now + 1 + Number(overlap);
    for (const key of predecessors) key.exp = exp;
    expiryNote = `; the key before may sign ${formatKeyPeriod({ exp })}`;
  }
  const kid = `sha256:${hash("sha256", publicKey.export({ type: "spki", format: "der" }))}`;
  // A first key has no start, so that it covers imported history and servers whose clocks are behind.
  const nbf = predecessors.length > 0 ? now : undefined;
  set.keys.push({
    ...jwk,
    kid,
    nbf,
    agents: flags.agent ?? predecessors[0]?.agents,
    issuer: flags.issuer ?? predecessors[0]?.issuer,
  });
  return {
    report: `key set: ${formatForDisplay(path)}, where it may sign ${formatKeyPeriod({ nbf }) || "at any time"}${expiryNote}\n`,
    save: () => replaceFile(path, `${JSON.stringify(set, null, 2)}\n`),
  };
}
