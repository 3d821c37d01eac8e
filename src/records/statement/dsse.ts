// The DSSE envelope, version 1.
import { encodeUtf8, encodeUtf8Into } from "../../core/bytes.ts";
import { expectReceiptHashError, ReceiptHashError } from "../../core/errors.ts";
import { allocateBytes } from "../../core/slab.ts";
import { validateJson } from "../../hash/canonical.ts";
import { decodeBase64 } from "../../hash/engine/base64.ts";
import { withCanonicalText } from "../../hash/engine/canonical-text.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { parseValidatedJson } from "../../hash/json/parse.ts";
import { createQuery, RawSlice, selectRaw } from "../../hash/json/query.ts";
import { isObject } from "../../hash/json/values.ts";

export interface Envelope {
  payload: string;
  payloadType: string;
  signatures: { sig: string; keyid?: string }[];
}

export interface DecodedEnvelope {
  payload: Uint8Array<ArrayBuffer>;
  payloadType: string;
  /** The entries are not validated. */
  signatures: readonly ({ sig?: unknown; keyid?: unknown } | null)[];
  isBundle: boolean;
}

export const PAYLOAD_TYPE = "application/vnd.in-toto+json";
export const TEST_RESULT_PAYLOAD_TYPE = "application/vnd.in-toto.test-result+json";
export const MAX_SIGNATURES = 512;

export function createInvalidEnvelopeError(reason: string): ReceiptHashError {
  return new ReceiptHashError("invalid-envelope", reason);
}

export function isInTotoPayloadType(payloadType: string): boolean {
  return /^application\/vnd\.in-toto(?:\.[\w.-]+)?\+json$/.test(payloadType);
}

/** Whether `value` is meant as an envelope or a bundle, even if it is malformed. */
export function isEnvelopeLike(value: unknown): boolean {
  if (!isObject(value) || "receipt_hash" in value) return false;
  // Other systems' signed records have a payload too, but not signatures of this shape.
  const hasDsseSignatures = Array.isArray(value.signatures) && value.signatures.some((entry) => entry?.sig);
  return "dsseEnvelope" in value || "payloadType" in value || ("payload" in value && hasDsseSignatures);
}

/** Each value that `isEnvelopeLike` accepts has one of these members. */
const ENVELOPE_MEMBERS = /* @__PURE__ */ (() =>
  createQuery({ dsseEnvelope: selectRaw(), payloadType: selectRaw(), signatures: selectRaw() }))();

/** Returns undefined for JSON that is not meant as an envelope. A large Statement is not parsed, which takes seconds. */
export function parseIfEnvelope(json: Uint8Array): Envelope | undefined {
  const members = withCanonicalText("auto", (text) => {
    validateJson(json, { roundIntegers: true }, text);
    return text.project(ENVELOPE_MEMBERS);
  });
  if (members && Object.values(members).every((member) => member === undefined)) return undefined;
  const value: unknown = parseValidatedJson(json);
  return isEnvelopeLike(value) ? (value as Envelope) : undefined;
}

function decodePayload(payload: unknown, engine: Engine | undefined): Uint8Array<ArrayBuffer> {
  if (payload instanceof RawSlice) return payload.bytes;
  if (typeof payload !== "string") throw createInvalidEnvelopeError("the envelope's payload must be base64 text");
  try {
    return decodeBase64(payload, engine);
  } catch (error) {
    throw createInvalidEnvelopeError(`the envelope's payload is not base64: ${expectReceiptHashError(error).message}`);
  }
}

/** `value` is an envelope, or a Sigstore bundle that holds one. */
export function decodeEnvelope(value: unknown, engine?: Engine): DecodedEnvelope {
  const isBundle = isObject(value) && "dsseEnvelope" in value;
  // A consumer that read the outer payload would trust bytes that we did not verify.
  if (isBundle && "payload" in value) throw createInvalidEnvelopeError("the record is both an envelope and a bundle");
  const envelope = isBundle ? value.dsseEnvelope : value;
  if (!isObject(envelope)) throw createInvalidEnvelopeError("a DSSE envelope must be a JSON object");
  const { payload, payloadType, signatures } = envelope;
  if (typeof payloadType !== "string" || !payloadType || !payloadType.isWellFormed())
    throw createInvalidEnvelopeError("the envelope's payloadType must be a non-empty string");
  if (!Array.isArray(signatures)) throw createInvalidEnvelopeError("the envelope's signatures must be an array");
  if (signatures.length > MAX_SIGNATURES)
    throw createInvalidEnvelopeError(`the envelope has more than ${MAX_SIGNATURES} signatures`);
  return { payload: decodePayload(payload, engine), payloadType, signatures, isBundle };
}

/** Like `decodeEnvelope`, but throws unless the payload type is in-toto's. */
export function decodeInTotoEnvelope(value: unknown): DecodedEnvelope {
  const envelope = decodeEnvelope(value);
  if (isInTotoPayloadType(envelope.payloadType)) return envelope;
  throw createInvalidEnvelopeError(
    `the envelope's payloadType must be "${PAYLOAD_TYPE}" or "application/vnd.in-toto.NAME+json"`,
  );
}

/** The signed message: DSSE's pre-authentication encoding. */
export function encodePreAuthentication(payloadType: string, payload: Uint8Array): Uint8Array<ArrayBuffer> {
  const typeLength = /^[ -~]*$/.test(payloadType) ? payloadType.length : encodeUtf8(payloadType).length;
  const header = `DSSEv1 ${typeLength} ${payloadType} ${payload.length} `;
  // Only payloadType can have multi-byte characters.
  const headerLength = header.length - payloadType.length + typeLength;
  const message = allocateBytes(headerLength + payload.length);
  encodeUtf8Into(header, message);
  message.set(payload, headerLength);
  return message;
}
