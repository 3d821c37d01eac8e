import { generateKeyPairSync, type KeyPairKeyObjectResult, randomBytes } from "node:crypto";
import { closeSync, fsyncSync, openSync, rmSync, writeFileSync } from "node:fs";
import { type Command, Option } from "commander";
import { formatForDisplay } from "../../core/display.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { ALGORITHM_NAMES, ALGORITHMS, type Algorithm } from "../../keys/algorithms.ts";
import { createFileError } from "../../node/files.ts";
import { collectValues } from "./flags.ts";
import { printOutput } from "./io.ts";
import type { KeySetFlags } from "./key-set.ts";

interface KeygenFlags extends Partial<KeySetFlags> {
  algorithm: Algorithm;
  secret?: boolean;
}

interface NewFile {
  path: string;
  role: string;
  content: string | Uint8Array;
  mode: number;
}

const OWNER_ONLY = 0o600;
/** As strong as the other algorithms. */
const RSA_BITS = 3072;

function generateKeyPair(algorithm: Algorithm): KeyPairKeyObjectResult {
  const { namedCurve } = ALGORITHMS[algorithm].webCrypto;
  if (namedCurve) return generateKeyPairSync("ec", { namedCurve });
  return algorithm === "rsa" ? generateKeyPairSync("rsa", { modulusLength: RSA_BITS }) : generateKeyPairSync("ed25519");
}

/** Creates all of `files` and calls `commit`, or on any error removes those it created. It never overwrites a file. */
function createFilesAtomically(files: NewFile[], commit?: () => void): void {
  const createdPaths: string[] = [];
  try {
    for (const { path, content, mode } of files) {
      try {
        const descriptor = openSync(path, "wx", mode);
        createdPaths.push(path);
        try {
          writeFileSync(descriptor, content);
          fsyncSync(descriptor);
        } finally {
          closeSync(descriptor);
        }
      } catch (error) {
        const exists = (error as NodeJS.ErrnoException).code === "EEXIST";
        throw exists
          ? createInvalidArgumentError(`${path} exists already, and a key is never overwritten`)
          : createFileError(path, error, "write");
      }
    }
    commit?.();
  } catch (error) {
    for (const path of createdPaths) rmSync(path);
    throw error;
  }
}

const formatFileList = (files: NewFile[]): string =>
  files.map(({ role, path }) => `${role}: ${formatForDisplay(path)}\n`).join("");

async function runKeygen(
  name: string,
  { algorithm, secret, keySet, agent, issuer, overlap }: KeygenFlags,
): Promise<void> {
  if (keySet === undefined && (agent || issuer !== undefined || overlap !== undefined))
    throw createInvalidArgumentError(
      "--agent, --issuer and --overlap describe the key in a set, so they need --key-set",
    );
  if (secret) {
    const files = [{ path: `${name}.secret`, role: "secret for salts", content: randomBytes(32), mode: OWNER_ONLY }];
    createFilesAtomically(files);
    return printOutput(formatFileList(files));
  }
  const { privateKey, publicKey } = generateKeyPair(algorithm);
  const files = [
    {
      path: `${name}.key`,
      role: "private key",
      content: privateKey.export({ type: "pkcs8", format: "pem" }),
      mode: OWNER_ONLY,
    },
    {
      path: `${name}.pub`,
      role: "public key",
      content: publicKey.export({ type: "spki", format: "pem" }),
      mode: 0o644,
    },
  ];
  const rotation =
    keySet === undefined
      ? undefined
      : await (await import("./key-set.ts")).prepareKeySetUpdate(publicKey, { keySet, agent, issuer, overlap });
  createFilesAtomically(files, rotation?.save);
  await printOutput(formatFileList(files) + (rotation?.report ?? ""));
}

export function addKeygenCommand(program: Command): void {
  program
    .command("keygen")
    .description("make a signing key: NAME.key, which only you can read, and NAME.pub")
    .argument("[name]", "the path without its extension", "signer")
    .addOption(new Option("--algorithm <name>", "receipts need ed25519").choices(ALGORITHM_NAMES).default("ed25519"))
    .option("--key-set <file>", "add the public key to this JWK Set, which is created if it does not exist")
    .option("--agent <id>", "in the set: an agent that the key may sign for; repeat it for more", collectValues)
    .option("--issuer <name>", "in the set: the key's owner")
    .option("--overlap <seconds>", "in the set: expire the previous key after this long (default: never)")
    .addOption(
      new Option("--secret", "make NAME.secret instead: 32 random bytes for --key-file or --salt-file").conflicts([
        "algorithm",
        "keySet",
      ]),
    )
    .action(runKeygen);
}
