// What a ledger's store records about its archive.
import { createDamagedError, type StoreWith } from "../store.ts";

export interface ArchiveState {
  /** The text of the last checkpoint, which the archive must extend. */
  checkpoint?: string | undefined;
  /** Every receipt of the store up to this cursor is in the log. */
  cursor?: string | undefined;
  /** The leaf index of the segment from which pruning next reads the archive back. */
  pruneIndex?: number | undefined;
}

export type ArchivingStore = StoreWith<"getArchiveState" | "setArchiveState">;

const STATE_VERSION = 1;

export async function readArchiveState(store: ArchivingStore): Promise<ArchiveState> {
  const text = await store.getArchiveState();
  if (text === undefined) return {};
  const { version, ...state } = JSON.parse(text);
  if (version === STATE_VERSION) return state;
  throw createDamagedError(
    `the store's archive state has version ${version}, not ${STATE_VERSION}; upgrade receipt-hash`,
  );
}

export function writeArchiveState(store: ArchivingStore, state: ArchiveState): Promise<void> {
  return store.setArchiveState(JSON.stringify({ version: STATE_VERSION, ...state }));
}
