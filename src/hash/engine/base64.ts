// Base64 for keys, signatures and payloads.
import { DECODE_BASE64 } from "../../core/abi.ts";
import { catchValidationError } from "../../core/errors.ts";
import { ByteCollector } from "../../core/stage.ts";
import { RawSlice } from "../json/query.ts";
import { createPipeline } from "./dispatch.ts";
import type { Engine } from "./engines.ts";

/** As strict as the `base64` encoding of a profile. */
export function decodeBase64(text: string, engine: Engine = "auto"): Uint8Array<ArrayBuffer> {
  const collector = new ByteCollector();
  createPipeline(DECODE_BASE64, engine, collector).write(text, true);
  return collector.takeBytes();
}

/** Decodes a base64 string, or unwraps an already decoded RawSlice. Returns undefined for any other value. */
export function tryDecodeBase64(text: unknown, engine?: Engine): Uint8Array<ArrayBuffer> | undefined {
  if (text instanceof RawSlice) return text.bytes;
  return typeof text === "string" ? catchValidationError(() => decodeBase64(text, engine)) : undefined;
}

/** A multiple of three, and few enough to pass as arguments. */
const ENCODE_CHUNK_BYTES = 3 * 4096;

export function encodeBase64(bytes: Uint8Array): string {
  let text = "";
  for (let offset = 0; offset < bytes.length; offset += ENCODE_CHUNK_BYTES) {
    text += btoa(Reflect.apply(String.fromCharCode, undefined, bytes.subarray(offset, offset + ENCODE_CHUNK_BYTES)));
  }
  return text;
}
