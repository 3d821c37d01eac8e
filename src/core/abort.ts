const callbacksBySignal = /* @__PURE__ */ new WeakMap<AbortSignal, Set<(reason: unknown) => void>>();

/**
 * Calls `callback` when the signal aborts, unless the function that this returns was called first. Thousands of calls may
 * share a signal, so they share one listener: Node warns past ten, and adds each in linear time.
 */
export function addAbortCallback(signal: AbortSignal, callback: (reason: unknown) => void): () => void {
  const callbacks = callbacksBySignal.get(signal) ?? new Set();
  if (!callbacksBySignal.has(signal)) {
    callbacksBySignal.set(signal, callbacks);
    signal.addEventListener("abort", () => {
      for (const registered of callbacks) registered(signal.reason);
    });
  }
  callbacks.add(callback);
  return () => callbacks.delete(callback);
}

/** Calls `callback` if `signal` is aborted already, or aborts before `until` settles. */
export function watchSignal(
  signal: AbortSignal | undefined,
  until: Promise<unknown>,
  callback: (reason: unknown) => void,
): void {
  if (!signal) return;
  if (signal.aborted) callback(signal.reason);
  const removeCallback = addAbortCallback(signal, callback);
  until.then(removeCallback, removeCallback);
}

/** Rejects as soon as the signal aborts, even if the work never ends. */
export function raceWithSignal<Result>(promise: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    watchSignal(signal, promise.then(resolve, reject), reject);
  });
}

export async function raceWithTimeout<Result>(promise: Promise<Result>, timeoutMs: number): Promise<Result> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`no response within ${timeoutMs} ms`)), timeoutMs);
  });
  return Promise.race([promise, timeout]).finally(() => clearTimeout(timer));
}
