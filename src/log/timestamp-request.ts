// Requests a token from a time-stamping authority over HTTP (RFC 3161, section 3.4).
import { areBytesEqual, encodeUtf8 } from "../core/bytes.ts";
import { ReceiptHashError } from "../core/errors.ts";
import { encodeBase64 } from "../hash/engine/base64.ts";
import { openTimestampToken } from "./timestamp.ts";

const REQUEST_TIMEOUT_MS = 30_000;
const NONCE_BYTES = 16;

/**
 * Resolves to a DER TimeStampResp over `text`. A stored response is never replaced, so one that is not a valid answer
 * to this request is refused. Rejects with `archive-incomplete`.
 */
export async function requestTimestamp(tsaUrl: URL, text: string, signal?: AbortSignal): Promise<Uint8Array> {
  const [pkijs, { Integer }] = await Promise.all([import("pkijs"), import("asn1js")]);
  // The first byte makes the integer positive and its encoding minimal.
  const nonce = Uint8Array.of(1, ...crypto.getRandomValues(new Uint8Array(NONCE_BYTES)));
  const request = new pkijs.TimeStampReq({
    version: 1,
    messageImprint: await pkijs.MessageImprint.create("SHA-256", encodeUtf8(text)),
    nonce: new Integer({ valueHex: nonce }),
    certReq: true,
  });
  const createError = (problem: string, cause?: unknown): ReceiptHashError =>
    new ReceiptHashError("archive-incomplete", `no timestamp from ${tsaUrl.origin}: ${problem}`, {}, { cause });

  // `fetch` refuses a URL with credentials, and quotes it in the error.
  const url = Object.assign(new URL(tsaUrl), { username: "", password: "" });
  const headers = new Headers({ "content-type": "application/timestamp-query" });
  if (tsaUrl.username) {
    const credentials = decodeURIComponent(`${tsaUrl.username}:${tsaUrl.password}`);
    headers.set("authorization", `Basic ${encodeBase64(encodeUtf8(credentials))}`);
  }
  let response: Response;
  let body: Uint8Array;
  try {
    response = await fetch(url, {
      method: "POST",
      headers,
      body: request.toSchema().toBER(),
      redirect: "manual",
      signal: AbortSignal.any([AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...(signal ? [signal] : [])]),
    });
    body = new Uint8Array(await response.arrayBuffer());
  } catch (error) {
    signal?.throwIfAborted();
    const { message, cause } = error as Error;
    throw createError((cause as Error | undefined)?.message || message, error);
  }
  if (!response.ok) throw createError(`HTTP status ${response.status}`);
  const token = await openTimestampToken(body, encodeUtf8(text), []);
  if ("status" in token) throw createError(`the response is unusable, because ${token.reason}`);
  if (!token.info.nonce || !areBytesEqual(token.info.nonce.valueBlock.valueHexView, nonce))
    throw createError("the response does not have the request's nonce");
  return body;
}
