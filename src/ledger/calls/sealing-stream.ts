// Seals an output while it streams to its reader.
import { addAbortCallback } from "../../core/abort.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import type { Content } from "../../core/stage.ts";
import { ObservedPassThrough } from "../../hash/pass-through.ts";
import type { Receipt } from "../../records/receipt/format.ts";
import type { BeginReceipt, StreamDraft } from "./pending-receipt.ts";

export interface SealStreamOptions {
  /** Truncates the stream. The delivered output is still sealed. */
  signal?: AbortSignal | undefined;
  /** Withholds the first byte until a start receipt is durable, so that a crash in mid-stream leaves a record. */
  startReceipt?: boolean | undefined;
}

export interface SealingStream extends TransformStream<Content, Uint8Array> {
  /** Resolves once the receipt is durable, also for a truncated stream. */
  readonly receipt: Promise<Receipt>;
}

/** Throws for an invalid draft, before any byte could pass without a receipt. */
export function createSealingStream(
  begin: BeginReceipt,
  draft: StreamDraft,
  options: SealStreamOptions = {},
): SealingStream {
  checkPropertyNames(options, ["signal", "startReceipt"], "the options");
  const { signal, startReceipt = false } = options;
  if (typeof startReceipt !== "boolean") throw createInvalidArgumentError("startReceipt must be a boolean");
  const pending = begin(draft, signal);
  if (startReceipt) pending.appendStartReceipt();
  const passThrough = new ObservedPassThrough<Receipt>({
    ready: pending.ready,
    add: (_chunk, bytes) => pending.add(bytes),
    finish: () => pending.appendReceipt(false),
    interrupt: () => pending.appendReceipt(true),
  });
  pending.inputStored.catch((error) => passThrough.fail(error));
  addAbortCallback(pending.signal, (reason) => passThrough.interrupt(reason));
  pending.releaseAfter(passThrough.result);
  return passThrough.attachTo(new TransformStream() as SealingStream, "receipt");
}
