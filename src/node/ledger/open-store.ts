// Opens the store that a command's `--ledger` names.
import { createInvalidArgumentError } from "../../core/errors.ts";
import type { ReadableStore } from "../../ledger/store.ts";
import { postgresStore } from "../../ledger/stores/postgres.ts";
import { loadPackage } from "../load-package.ts";
import { folderStore } from "./directory-store.ts";

export const LEDGER_HELP = "a directory, or a postgres:// URL, with ?table=NAME for a table other than receipt_ledger";

function openPostgresStore(location: string): ReadableStore {
  let pg: typeof import("pg");
  try {
    pg = loadPackage("pg");
  } catch {
    throw createInvalidArgumentError("a postgres:// ledger needs the package pg: run npm install pg");
  }
  // Idle connections do not keep the process alive, so the pool needs no closing.
  const pool = new pg.Pool({ connectionString: location, allowExitOnIdle: true });
  // The next query reports a lost connection.
  pool.on("error", () => {});
  return postgresStore(pool, { table: new URLSearchParams(location.split("?")[1]).get("table") ?? undefined });
}

/** `location` is a directory or a postgres:// URL. Without `create`, a ledger that does not exist is refused. */
export async function openLedgerStore(location: string, { create = false } = {}): Promise<ReadableStore> {
  const scheme = /^([a-z][a-z\d+.-]+):\/\//i.exec(location)?.[1].toLowerCase();
  if (scheme && scheme !== "postgres" && scheme !== "postgresql")
    throw createInvalidArgumentError(`a ledger is a directory or a postgres:// URL, not a ${scheme}:// URL`);
  const store = scheme ? openPostgresStore(location) : folderStore(location);
  if (create) return store;
  // Unlike the other methods, `read` never creates a ledger.
  const reader = store.read().getReader();
  await reader.read();
  await reader.cancel();
  return store;
}
