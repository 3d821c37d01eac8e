// Relays a model's response body and seals it. For each token, one pull-based stream costs a third of a TransformStream.
import { addAbortCallback } from "../../core/abort.ts";
import { GrowableBuffer } from "../../core/growable-buffer.ts";
import type { PendingReceipt } from "./pending-receipt.ts";

const JSON_MEDIA_TYPE = /^application\/json\s*(?:;|$)/i;

/** Like a native `fetch`, cancels a body that is garbage-collected unread. Workers before 2025-05-05 lack the class. */
const abandonedBodies = /* @__PURE__ */ (() =>
  typeof FinalizationRegistry === "undefined"
    ? undefined
    : new FinalizationRegistry<(reason: Error) => void>((truncate) => truncate(new Error("the body was abandoned"))))();

/**
 * Never rejects: an SDK would retry the call, and pay for it again. A failure of the ledger errors the body.
 * `beforeAppend` runs between the output's end and its receipt.
 */
export async function sealResponse(
  response: Response,
  pending: PendingReceipt,
  beforeAppend: ((output: Uint8Array, isTruncated: boolean) => Promise<void>) | undefined,
): Promise<Response> {
  const { status, statusText, ok, url, redirected } = response;
  const headers = new Headers(response.headers);
  headers.set("Receipt-Id", pending.members.id);
  const source = response.body?.getReader();
  // Callers often leave an error's body unread, so it is read at once like JSON, and its receipt does not depend on them.
  const isWithheld = !ok || !source || JSON_MEDIA_TYPE.test(headers.get("content-type") ?? "");
  if (!isWithheld) pending.appendStartReceipt();
  const outputCopy = isWithheld || beforeAppend ? new GrowableBuffer() : undefined;

  let hasEnded = false;
  /** Set if the output ended early. The body then fails with `reason`. */
  let truncation: { reason: unknown } | undefined;
  let settleEnd: (failure?: Promise<never>) => void;
  /** Resolves to the copy of the output once its receipt is durable. */
  const sealed = new Promise<void>((resolve) => {
    settleEnd = resolve;
  }).then(async () => {
    // The start receipt must not get what `beforeAppend` adds.
    await pending.ready;
    const output = outputCopy?.take() as Uint8Array;
    await beforeAppend?.(isWithheld ? output.slice() : output, Boolean(truncation));
    await pending.appendReceipt(Boolean(truncation));
    return output;
  });
  pending.releaseAfter(sealed);

  /** Ends the output at the bytes that were read so far. After a failure of the ledger, it gets no receipt. */
  function truncate(reason: unknown, isFailure = false): void {
    if (hasEnded) return;
    hasEnded = true;
    truncation = { reason };
    source?.cancel(reason).catch(() => {});
    settleEnd(isFailure ? Promise.reject(reason) : undefined);
  }
  if (pending.signal.aborted) truncate(pending.signal.reason);
  addAbortCallback(pending.signal, truncate);

  const fail = (error: unknown): void => truncate(error, true);
  let backpressure = pending.ready?.catch(fail);

  /** Resolves to the next chunk once it is recorded, or to undefined if the output has ended. Never rejects. */
  async function readChunk(): Promise<Uint8Array | undefined> {
    if (backpressure) await backpressure;
    try {
      const chunk = (await source?.read())?.value;
      if (hasEnded || !chunk) {
        hasEnded = true;
        return void settleEnd();
      }
      backpressure = pending.add(chunk)?.catch(fail);
      outputCopy?.append(chunk);
      return chunk;
    } catch (error) {
      return void truncate(error);
    }
  }

  async function closeBody(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    const output = await sealed;
    if (truncation) throw truncation.reason;
    if (isWithheld) controller.enqueue(output);
    controller.close();
  }

  // No closure may capture this object, or `truncate` would keep it from being collected.
  const underlyingSource: UnderlyingDefaultSource<Uint8Array> = {
    async start(controller) {
      if (!isWithheld) return;
      while (await readChunk());
      await closeBody(controller);
    },
    async pull(controller) {
      // workerd calls this before `start` has resolved.
      if (isWithheld) return;
      const chunk = await readChunk();
      return chunk ? controller.enqueue(chunk) : closeBody(controller);
    },
    async cancel(reason) {
      // An SDK cancels an error's body before it retries, which must not truncate the record of that error.
      if (!ok) return;
      truncate(reason);
      await sealed.catch(() => {});
    },
  };
  // Nothing is read ahead, so a truncated receipt covers exactly what was delivered.
  const body = new ReadableStream(underlyingSource, { highWaterMark: 0 });
  if (!isWithheld) abandonedBodies?.register(underlyingSource, truncate);
  // With no body to fail, the header is the only sign of whether there is a receipt.
  if (!source) await sealed.catch(() => headers.delete("Receipt-Id"));
  const relayed = new Response(source && body, { status, statusText, headers });
  return Object.defineProperties(relayed, { url: { value: url }, redirected: { value: redirected } });
}
