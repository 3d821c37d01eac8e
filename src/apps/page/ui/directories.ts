// Lists a dropped directory.
import type { DirectoryFiles, InputItem } from "../messages.ts";

export type DroppedItem = DataTransferItem & { getAsFileSystemHandle?(): Promise<FileSystemDirectoryHandle> };

async function addEntries(files: DirectoryFiles, directory: FileSystemEntry, prefix: string): Promise<void> {
  const reader = (directory as FileSystemDirectoryEntry).createReader();
  const addEntry = async (entry: FileSystemEntry): Promise<unknown> =>
    entry.isDirectory
      ? addEntries(files, entry, `${prefix}${entry.name}/`)
      : files.set(
          prefix + entry.name,
          await new Promise((...settle) => (entry as FileSystemFileEntry).file(...settle)),
        );
  // Each call returns one page of the entries.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((...settle) => reader.readEntries(...settle));
    if (entries.length === 0) return;
    await Promise.all(entries.map(addEntry));
  }
}

async function addHandles(files: DirectoryFiles, directory: FileSystemDirectoryHandle, prefix: string): Promise<void> {
  const pending: Promise<unknown>[] = [];
  for await (const [name, handle] of directory) {
    if (handle.kind === "directory") pending.push(addHandles(files, handle, `${prefix}${name}/`));
    else pending.push(handle.getFile().then((file) => files.set(prefix + name, file)));
  }
  await Promise.all(pending);
}

export async function containsFile(directory: FileSystemDirectoryHandle): Promise<boolean> {
  for await (const child of directory.values()) if (child.kind === "file" || (await containsFile(child))) return true;
  return false;
}

/**
 * Call this during the drop event. In a `file:` page Chromium refuses to list entries. Its handles work there, but
 * silently omit some names, such as those with a colon.
 */
export async function listDroppedDirectory(dropped: DroppedItem, entry: FileSystemEntry): Promise<InputItem> {
  const handle = dropped.getAsFileSystemHandle?.();
  const files: DirectoryFiles = new Map();
  try {
    await (handle ? addHandles(files, await handle, "") : addEntries(files, entry, ""));
  } catch {
    throw new Error(`the browser cannot list all of ${entry.name}. Give it with “Choose a folder”, or as a zip`);
  }
  return { name: entry.name, data: files, mayBeIncomplete: handle !== undefined };
}
