// Files that a command writes for the user, such as a report. A mistyped path must not replace a record or a key.
import {
  accessSync,
  closeSync,
  constants,
  fsyncSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { createInvalidArgumentError } from "../core/errors.ts";
import { resolveRealPath } from "./directories.ts";
import { runFileOperation } from "./files.ts";

const HEADER_BYTES = 256;

/** Throws unless `path` is writable, and is missing, empty or a file that matches `headerPattern`. */
export function checkOutputPath(path: string, label: string, headerPattern: RegExp): void {
  const stats = runFileOperation(path, () => statSync(path, { throwIfNoEntry: false }), "write");
  runFileOperation(path, () => accessSync(stats ? path : dirname(path), constants.W_OK), "write");
  if (stats?.isDirectory()) throw createInvalidArgumentError(`${path} is a directory, so it cannot be ${label}`);
  if (!stats?.isFile() || stats.size === 0) return;
  const [descriptor, header] = [runFileOperation(path, () => openSync(path, "r")), Buffer.alloc(HEADER_BYTES)];
  const start = header.toString("utf8", 0, readSync(descriptor, header));
  closeSync(descriptor);
  if (!headerPattern.test(start))
    throw createInvalidArgumentError(`${path} exists and is not ${label}, so we will not replace it`);
}

/** After a kill at any moment the path has the old text or the new. A device or a pipe is simply written to. */
export function replaceFile(path: string, content: string | Iterable<string | Uint8Array>): void {
  const writeContent = (descriptor: number): void => {
    for (const chunk of typeof content === "string" ? [content] : content) writeFileSync(descriptor, chunk);
  };
  const stats = runFileOperation(path, () => statSync(path, { throwIfNoEntry: false }), "write");
  if (stats && !stats.isFile()) {
    const descriptor = runFileOperation(path, () => openSync(path, "w"), "write");
    try {
      runFileOperation(path, () => writeContent(descriptor), "write");
    } finally {
      closeSync(descriptor);
    }
    return;
  }
  const target = stats ? resolveRealPath(path) : path;
  const temporaryPath = `${target}.${crypto.randomUUID()}.tmp`;
  const writeAndRename = (): void => {
    const descriptor = openSync(temporaryPath, "wx", stats?.mode);
    try {
      writeContent(descriptor);
      fsyncSync(descriptor);
      renameSync(temporaryPath, target);
    } finally {
      closeSync(descriptor);
      rmSync(temporaryPath, { force: true });
    }
  };
  runFileOperation(path, writeAndRename, "write");
}
