// A lock that the operating system holds on an open file, and drops when the file is closed or its process dies.
import { ReceiptHashError } from "../core/errors.ts";
import { loadPackage } from "./load-package.ts";

interface Locks {
  tryLock(descriptor: number): boolean;
  unlock(descriptor: number): void;
}

let locks: Locks | undefined;

/** Whether this descriptor, which must be open for writing, now has its file to itself. */
export function tryLock(descriptor: number): boolean {
  try {
    // Deno would load the addon, and then die on the first call to it.
    if (process.versions.deno) throw new Error("Deno lacks the libuv functions that it needs");
    locks ??= loadPackage<Locks>("fs-native-extensions");
  } catch (cause) {
    const reason = "file locks need the package fs-native-extensions, which is missing or has no build for this system";
    throw new ReceiptHashError("unreadable", reason, {}, { cause });
  }
  return locks.tryLock(descriptor);
}

/** Gives up a lock that `tryLock` took, and leaves the file open. */
export function unlock(descriptor: number): void {
  locks?.unlock(descriptor);
}
