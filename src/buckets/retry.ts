import { raceWithSignal } from "../core/abort.ts";

export const DEFAULT_MAX_ATTEMPTS = 7;
const BASE_DELAY_MS = 100;
const MAX_DELAY_MS = 5000;

export interface RetryPolicy {
  maxAttempts: number;
  isRetryable(error: unknown): boolean;
  signal: AbortSignal | undefined;
}

/** Retries with exponential backoff and jitter. `attempt` counts from 1. */
export async function retryWithBackoff<Result>(
  operation: (attempt: number) => Promise<Result>,
  { maxAttempts, isRetryable, signal }: RetryPolicy,
): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    signal?.throwIfAborted();
    try {
      return await operation(attempt);
    } catch (error) {
      signal?.throwIfAborted();
      if (attempt >= maxAttempts || !isRetryable(error)) throw error;
    }
    const delayMs = Math.min(MAX_DELAY_MS, BASE_DELAY_MS * 2 ** (attempt - 1)) * (0.5 + Math.random() / 2);
    await raceWithSignal(new Promise((resolve) => setTimeout(resolve, delayMs)), signal);
  }
}
