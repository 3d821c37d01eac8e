// A new file or directory survives a power cut only once the directory that names it is synced.
import { mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";

/** Makes the directory's entries durable. Windows has no such call, and needs none. */
export async function syncDirectory(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

export async function createDurableDirectory(path: string): Promise<void> {
  const firstCreated = await mkdir(path, { recursive: true });
  for (let created = path; firstCreated && created.length >= firstCreated.length; created = dirname(created))
    await syncDirectory(dirname(created));
}
