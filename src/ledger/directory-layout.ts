// The file names of a directory store. An audit needs them on every runtime.

/** JSON Lines of receipts. */
export function isSegmentName(name: string): boolean {
  return /^\d{10}\.jsonl$/.test(name);
}

/** The store's other files. `REWRITE` is a file that is about to be renamed; format 1 had `INDEX.new` for that. */
export function isLedgerMetadataName(name: string): boolean {
  return ["FORMAT", "LOCK", "INDEX", "INDEX.new", "IDS", "PRUNED", "ARCHIVED", "REWRITE"].includes(name);
}
