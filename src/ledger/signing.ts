// Sends a ledger's signature requests to a signer function, which may be remote.
import { ReceiptHashError } from "../core/errors.ts";
import { Semaphore } from "../core/semaphore.ts";
import type { PreparedSigner } from "../keys/signer.ts";

const MAX_CONCURRENT_REQUESTS = 1024;

/** Resolves to the signature in base64. If the request is stale before it is sent, the result is meaningless. */
export type SignMessage = (message: string, request?: { readonly isStale: boolean }) => Promise<string>;

/** Bounds the concurrency and the duration of requests. `abandonAll` frees the slots and timers of a signer that hangs. */
export function limitRequests(signer: PreparedSigner, timeout: number): { sign: SignMessage; abandonAll(): void } {
  const slots = new Semaphore(MAX_CONCURRENT_REQUESTS);
  const expirers = new Set<() => void>();
  let requestCount = 0;

  const sign: SignMessage = async (message, request) => {
    const slot = slots.acquire();
    // With a free slot it is sent synchronously, so the signer works while later drafts are hashed. That gains a tenth.
    if (++requestCount > MAX_CONCURRENT_REQUESTS) await slot;
    let expire = (): void => {};
    const timer = setTimeout(() => expire(), timeout);
    try {
      if (request?.isStale) return "";
      return await new Promise<string>((resolve, reject) => {
        const reason = `the signer did not respond within signerTimeout (${timeout} ms)`;
        expire = () => reject(new ReceiptHashError("signer-timeout", reason));
        expirers.add(expire);
        Promise.resolve(signer.sign(message)).then(resolve, reject);
      });
    } finally {
      clearTimeout(timer);
      expirers.delete(expire);
      requestCount--;
      slot.then((release) => release());
    }
  };
  return { sign, abandonAll: () => expirers.forEach((expire) => void expire()) };
}
