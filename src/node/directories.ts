// Walks directories. Names are read as bytes, so that one which is not UTF-8 can still be opened.
import { type Dirent, readdirSync, realpathSync, statSync } from "node:fs";
import { sep } from "node:path";
import { decodeFileName, toFileSystemPath } from "./file-names.ts";
import { createFileError, getErrorCause, isSystemResourceError, runFileOperation } from "./files.ts";

export interface DirectoryEntry {
  /** Relative to the root, with "/" as the separator. Open it through `toFileSystemPath`. */
  name: string;
  /** Why it cannot be read as a regular file, if it cannot. */
  problem?: string;
}

export function resolveRealPath(path: string): string {
  return decodeFileName(realpathSync.native(toFileSystemPath(path), "latin1"));
}

export function isInsideDirectory(realPath: string, realDirectory: string): boolean {
  return (
    realPath === realDirectory || realPath.startsWith(realDirectory.endsWith(sep) ? realDirectory : realDirectory + sep)
  );
}

function readDirectory(path: string): Dirent[] {
  const entries = readdirSync(toFileSystemPath(path), { encoding: "latin1", withFileTypes: true });
  for (const entry of entries) entry.name = decodeFileName(entry.name);
  return entries;
}

/** Yields every file at any depth, in name order. Symbolic links are followed. */
export function walkDirectory(root: string): Generator<DirectoryEntry> {
  const realRoot = runFileOperation(root, () => resolveRealPath(root));
  /** Following links to a directory only once keeps a graph of links from multiplying the work. */
  const visitedLinkTargets = new Set<string>();

  function* walkEntries(realDirectory: string, prefix: string, entries: Dirent[]): Generator<DirectoryEntry> {
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (entry.isFile()) yield { name: prefix + entry.name };
      else yield* followEntry(realDirectory, entry, prefix + entry.name);
    }
  }

  function* followEntry(realDirectory: string, entry: Dirent, name: string): Generator<DirectoryEntry> {
    try {
      const isLink = entry.isSymbolicLink();
      const path = realDirectory + sep + entry.name;
      const target = isLink ? resolveRealPath(path) : path;
      const type = isLink ? statSync(toFileSystemPath(target)) : entry;
      if (!type.isDirectory()) return yield type.isFile() ? { name } : { name, problem: "it is not a regular file" };
      const isAncestor = isInsideDirectory(realDirectory, target) && isInsideDirectory(target, realRoot);
      if (isLink && (isAncestor || visitedLinkTargets.has(target))) return;
      if (isLink) visitedLinkTargets.add(target);
      yield* walkEntries(target, `${name}/`, readDirectory(target));
    } catch (error) {
      if (isSystemResourceError(error)) throw createFileError(`${root}/${name}`, error);
      yield { name, problem: getErrorCause(error) };
    }
  }

  return walkEntries(
    realRoot,
    "",
    runFileOperation(root, () => readDirectory(realRoot)),
  );
}
