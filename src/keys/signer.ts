// Signs with the runtime's cryptography or with the caller's function, never with our own curve code.
import type * as NodeCrypto from "node:crypto";
import { raceWithSignal } from "../core/abort.ts";
import { getTypeTag, isBytes } from "../core/bytes.ts";
import { createInvalidArgumentError } from "../core/errors.ts";
import { decodeBase64, encodeBase64 } from "../hash/engine/base64.ts";
import type { Engine } from "../hash/engine/engines.ts";
import { getLowOverheadNodeCrypto } from "../hash/engine/host.ts";
import {
  ALGORITHM_NAMES,
  ALGORITHMS,
  createInvalidKeyError,
  getKeyAlgorithm,
  MIN_RSA_MODULUS_BITS,
  PSS_SALT_BYTES,
} from "./algorithms.ts";
import { SIGNATURE_SIZE } from "./curves/abi.ts";
import { decodeDerSignature, encodeDerSignature } from "./ecdsa.ts";
import {
  convertCryptoKey,
  importKeyMaterial,
  importPrivateKey,
  isCryptoKey,
  type PublicKeyInput,
  parseSingleKey,
  pickPublicMembers,
} from "./import-key.ts";
import { isNodeKey, type NodeKey } from "./key-files.ts";
import type { PublicKey } from "./public-key.ts";
import { enqueueSignature } from "./signing-thread.ts";
import { encodeMessage, type Message } from "./verifier.ts";

type Bytes = Uint8Array<ArrayBuffer>;
type SigningFunction = (message: Bytes) => Promise<Uint8Array | ArrayBuffer> | Uint8Array | ArrayBuffer;

/** A private key, or a function that signs a message remotely, such as in a KMS. */
export type Signer = CryptoKey | NodeKey | SigningFunction;

export interface SigningOptions {
  signer: Signer;
  /** The signer's public key. Each signature is checked against it. */
  publicKey?: PublicKeyInput | undefined;
}

export interface PreparedSigner {
  /** The `publicKey` option, or else the public half of an extractable signer. */
  readonly publicKey: PublicKey | undefined;
  /** The signature in base64. It rejects as soon as `signal` aborts, even if the signer never responds. */
  sign(message: Message, signal?: AbortSignal): string | Promise<string>;
  /** Like `sign`, but it may use a worker thread. For many concurrent signatures. */
  enqueueSignature?: (message: string) => string | Promise<string>;
}

/** `pairedSpki` is the `publicKey` option that last verified a signature of this key. */
type KeySigner = PreparedSigner & { pairedSpki?: string };

const signersByKey = /* @__PURE__ */ new WeakMap<object, KeySigner>();

/** ECDSA signatures are DER. */
function createNodeSigner(
  nodeCrypto: typeof NodeCrypto,
  jwk: JsonWebKey,
  hash?: string,
): Omit<PreparedSigner, "publicKey"> {
  const key = nodeCrypto.createPrivateKey({ key: { ...jwk }, format: "jwk" });
  const digestName = hash?.replace("-", "") ?? null;
  // Buffer.from encodes a short string several times faster than TextEncoder does.
  const { Buffer } = process.getBuiltinModule("node:buffer");
  const sign = (message: Message): string =>
    nodeCrypto.sign(digestName, typeof message === "string" ? Buffer.from(message) : message, key).toString("base64");
  return hash ? { sign } : { sign, enqueueSignature: (message) => enqueueSignature(message, key, sign) };
}

async function createKeySigner(key: CryptoKey): Promise<KeySigner> {
  if (key.type !== "private" || !key.usages.includes("sign"))
    throw createInvalidKeyError("the signer must be a private key for signing");
  const algorithm = getKeyAlgorithm(key);
  const { webCrypto, scalarSize } = ALGORITHMS[algorithm];
  const jwk = key.extractable ? await crypto.subtle.exportKey("jwk", key) : undefined;
  const publicKey = jwk && (await importKeyMaterial({ jwk: { ...pickPublicMembers(jwk) } }));
  const nodeCrypto = getLowOverheadNodeCrypto();
  // Node's WebCrypto dispatches to a thread, which takes longer than an Ed25519 or P-256 signature does.
  if ((algorithm === "ed25519" || algorithm === "p256") && jwk && nodeCrypto)
    return { publicKey, ...createNodeSigner(nodeCrypto, jwk, webCrypto.hash) };
  const parameters = { ...webCrypto, saltLength: PSS_SALT_BYTES, name: key.algorithm.name };
  return {
    publicKey,
    async sign(message) {
      const signature = new Uint8Array(await crypto.subtle.sign(parameters, key, encodeMessage(message)));
      return encodeBase64(scalarSize ? encodeDerSignature(signature) : signature);
    },
  };
}

/** Validates the result of a signer function, and converts ECDSA's r‖s to DER. */
function normalizeSignature(result: unknown, publicKey: PublicKey | undefined): Bytes {
  if (!isBytes(result) && getTypeTag(result) !== "ArrayBuffer")
    throw createInvalidArgumentError("the signer must return the signature as bytes");
  const bytes = new Uint8Array(result as Uint8Array).slice();
  const { length } = bytes;
  if (!publicKey && length === SIGNATURE_SIZE)
    throw createInvalidArgumentError(
      `the signer returned ${length} bytes, which may be Ed25519 or P-256's r‖s; give publicKey to tell them apart`,
    );
  for (const algorithm of publicKey ? [publicKey.algorithm] : ALGORITHM_NAMES) {
    const { scalarSize } = ALGORITHMS[algorithm];
    if (algorithm === "ed25519" && length === SIGNATURE_SIZE) return bytes;
    if (algorithm === "rsa" && 8 * length >= MIN_RSA_MODULUS_BITS) return bytes;
    if (scalarSize && decodeDerSignature(bytes, scalarSize)) return bytes;
    if (scalarSize && length === 2 * scalarSize) return encodeDerSignature(bytes);
  }
  throw createInvalidArgumentError(`the signer returned ${length} bytes, which cannot be a signature`);
}

async function readPublicKeyOption(input: PublicKeyInput): Promise<{ publicKey?: PublicKey; allowedAlgs?: string[] }> {
  if (isCryptoKey(input)) return { publicKey: await convertCryptoKey(input) };
  const material = parseSingleKey(input);
  const publicKey = await importKeyMaterial(material);
  const alg = "jwk" in material && publicKey.algorithm !== "ed25519" && material.jwk.alg;
  return { publicKey, allowedAlgs: typeof alg === "string" ? [alg] : undefined };
}

/** Checks the signer and its public key once, for any number of signatures. */
export async function prepareSigner(
  options: SigningOptions & { engine?: Engine | undefined },
): Promise<PreparedSigner> {
  const { signer, publicKey: keyInput, engine } = options;
  const cachedSigner = signersByKey.get(signer);
  if (cachedSigner && keyInput === undefined) return cachedSigner;
  if (typeof signer !== "function" && !isNodeKey(signer) && !isCryptoKey(signer))
    throw createInvalidArgumentError(
      "the signer must be a CryptoKey, a KeyObject or a function; importPrivateKey reads PEM and JWK",
    );
  const { publicKey, allowedAlgs } = keyInput === undefined ? {} : await readPublicKeyOption(keyInput);

  // A record that is signed with the wrong key would otherwise be detected only in an audit.
  async function assertValidSignature(message: Message, signature: Bytes): Promise<void> {
    if (publicKey && !(await publicKey.verifier.verify(message, signature, { engine, allowedAlgs })))
      throw createInvalidKeyError("the signer's signature does not verify under publicKey");
  }

  if (typeof signer === "function") {
    const signAndVerify = async (message: Message): Promise<string> => {
      const signature = normalizeSignature(await signer(encodeMessage(message).slice()), publicKey);
      await assertValidSignature(message, signature);
      return encodeBase64(signature);
    };
    return {
      publicKey,
      sign(message, signal) {
        signal?.throwIfAborted();
        return raceWithSignal(signAndVerify(message), signal);
      },
    };
  }

  const keySigner =
    cachedSigner ?? (await createKeySigner(isNodeKey(signer) ? await importPrivateKey(signer) : signer));
  signersByKey.set(signer, keySigner);
  if (!publicKey || (!allowedAlgs && publicKey.spki === keySigner.publicKey?.spki)) return keySigner;
  if (allowedAlgs || publicKey.spki !== keySigner.pairedSpki) {
    // The pair is tested once, on a random message that is too short to be any record's.
    const message = crypto.getRandomValues(new Uint8Array(16));
    await assertValidSignature(message, decodeBase64(await keySigner.sign(message), "js"));
    keySigner.pairedSpki = publicKey.spki;
  }
  return { ...keySigner, publicKey };
}
