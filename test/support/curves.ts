// Keys that sign with a chosen nonce, and direct access to the precomputed tables.
import { createPublicKey, hash, verify } from "node:crypto";
import { ed25519 } from "@noble/curves/ed25519.js";
import { p256 } from "@noble/curves/nist.js";
import { decodeLittleEndian } from "../../src/keys/ed25519/rules.ts";
import { parseHex } from "./common.ts";

export const encodeBigEndian = (value, length = 32) => parseHex(value.toString(16).padStart(2 * length, "0"));
export const encodeLittleEndian = (value, length = 32) => encodeBigEndian(value, length).reverse();
export const generateScalar = (order, random) => (decodeLittleEndian(random.nextBytes(40)) % (order - 1n)) + 1n;
const encodeBase64Url = (bytes) => Buffer.from(bytes).toString("base64url");

/** With a point of small order as `extra`, its signatures are valid only for some messages. */
export function createEd25519Key(
  random,
  extra = ed25519.Point.ZERO,
  secret = generateScalar(ed25519.Point.Fn.ORDER, random),
) {
  const { BASE, Fn } = ed25519.Point;
  const bytes = BASE.multiply(secret).add(extra).toBytes();
  const node = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x: encodeBase64Url(bytes) }, format: "jwk" });
  const sign = (message, nonce = generateScalar(Fn.ORDER, random), R = BASE.multiply(nonce).toBytes()) => {
    const h = decodeLittleEndian(hash("sha512", Buffer.concat([R, bytes, message]), "buffer"));
    return Buffer.concat([R, encodeLittleEndian((nonce + h * secret) % Fn.ORDER)]);
  };
  return {
    bytes,
    node,
    sign,
    prepareMessage: (message) => message,
    verifyWithHost: (message, signature) => verify(null, message, node, signature),
  };
}

export function createP256PublicKey(point) {
  const [x, y] = [point.x, point.y].map((value) => encodeBase64Url(encodeBigEndian(value)));
  const node = createPublicKey({ key: { kty: "EC", crv: "P-256", x, y }, format: "jwk" });
  return {
    bytes: node.export({ type: "spki", format: "der" }),
    node,
    prepareMessage: (message) => hash("sha256", message, "buffer"),
    verifyWithHost: (message, signature) =>
      verify("sha256", message, { key: node, dsaEncoding: "ieee-p1363" }, signature),
  };
}

export function createP256Key(random, secret = generateScalar(p256.Point.Fn.ORDER, random)) {
  const sign = (message) => Buffer.from(p256.sign(message, encodeBigEndian(secret), { lowS: false }));
  return { ...createP256PublicKey(p256.Point.BASE.multiply(secret)), sign };
}

/** True, false, or undefined where the tables leave it to the host. */
export const verifyWithTables = (tables, key, message, signature) =>
  new Promise((resolve) => tables.verify(key.bytes, key.prepareMessage(message), signature, resolve));
