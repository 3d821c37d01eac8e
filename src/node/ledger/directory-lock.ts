// The lock of a directory store. The system releases the lock of a process that dies, and never that of one that is
// only suspended, so two writers never both hold it.
//
// The lock file also holds the commit position: the end of the last batch whose sync succeeded. It is written after
// that sync and is not synced itself, so it may lag after a power cut, but never leads.
import { closeSync, fstatSync, fsyncSync, ftruncateSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ReceiptHashError } from "../../core/errors.ts";
import { tryLock, unlock } from "../lock.ts";
import { type Position, READ_WRITE_CREATE, readAt, writeAt } from "./segments.ts";

const POSITION_BYTES = 32;
const FAST_POLL_MS = 1;
const SLOW_POLL_MS = 20;
/** After this long the holder is not in an ordinary transaction, and is polled less often. */
const FAST_POLLING_DURATION_MS = 200;

/** A busy writer would reacquire the lock before any other could. So a waiter extends the file, and others back off. */
async function waitForLock(descriptor: number, directory: string, timeout: number): Promise<void> {
  await sleep(2 * FAST_POLL_MS);
  const startTime = performance.now();
  while (!tryLock(descriptor)) {
    const elapsed = performance.now() - startTime;
    if (elapsed >= timeout) {
      const reason = `another process has held the ledger ${directory} for over ${timeout} ms (lockTimeout)`;
      throw new ReceiptHashError("ledger-busy", reason);
    }
    ftruncateSync(descriptor, POSITION_BYTES + 1);
    await sleep(elapsed < FAST_POLLING_DURATION_MS ? FAST_POLL_MS : SLOW_POLL_MS);
  }
  ftruncateSync(descriptor, POSITION_BYTES);
}

export class DirectoryLock {
  private readonly descriptor: number;

  private constructor(descriptor: number) {
    this.descriptor = descriptor;
  }

  static async acquire(directory: string, timeout: number): Promise<DirectoryLock> {
    const descriptor = openSync(`${directory}/LOCK`, READ_WRITE_CREATE);
    try {
      const hasWaiter = fstatSync(descriptor).size > POSITION_BYTES;
      if (hasWaiter || !tryLock(descriptor)) await waitForLock(descriptor, directory, timeout);
      return new DirectoryLock(descriptor);
    } catch (error) {
      closeSync(descriptor);
      throw error;
    }
  }

  release(): void {
    try {
      // Closing alone would leave it locked while a child process is between fork and exec.
      unlock(this.descriptor);
    } finally {
      closeSync(this.descriptor);
    }
  }

  /** Returns undefined for a new lock file, and for one of format 1. */
  readCommitPosition(): Position | undefined {
    const match = /^(\d+) (\d+) *\n$/.exec(readAt(this.descriptor, 0, POSITION_BYTES).toString("latin1"));
    return match ? [Number(match[1]), Number(match[2])] : undefined;
  }

  writeCommitPosition(position: Position, { flush = false } = {}): void {
    writeAt(this.descriptor, 0, Buffer.from(`${position.join(" ").padEnd(POSITION_BYTES - 1)}\n`));
    if (flush) fsyncSync(this.descriptor);
  }
}
