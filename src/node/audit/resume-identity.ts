// Describes what a run's results depend on, so that a resume file is refused if any of it changes.
import { createHash, hash } from "node:crypto";
import { statSync } from "node:fs";
import type { Head } from "../../audit/chains/heads-file.ts";
import type { AuditSettings } from "../../audit/settings.ts";
import type { SourceSet } from "../../audit/sources/source-set.ts";
import { toFileSystemPath } from "../file-names.ts";

/** Lists of JSON values, of which only HMACs are stored. */
export type RunIdentity = Record<"inputs" | "keys" | "options", unknown[]>;

/** No tool can set a file's change time or inode, so these reveal a modified or a replaced file. */
function getFileIdentity(path: string): unknown {
  try {
    const { size, mtimeMs, ctimeMs, ino } = statSync(toFileSystemPath(path));
    return [path, size, mtimeMs, ctimeMs, ino];
  } catch {
    return [path];
  }
}

async function computeContentDigest({ content, options: { ownPaths, signal } }: SourceSet): Promise<string> {
  const sha256 = createHash("sha256");
  const addValue = (value: unknown): unknown => sha256.update(`${JSON.stringify(value)}\n`);
  for (const { input, nestedKeys } of content) {
    if (nestedKeys.length > 0) continue;
    addValue("bucket" in input ? (input.path ?? input.name) : getFileIdentity(input.path ?? input.name));
    for await (const page of "bucket" in input ? input.bucket.list({ signal }) : []) {
      for (const entry of page) {
        const path = `${input.path}/${entry.key}`;
        if (!ownPaths?.has(path)) addValue("localFiles" in input ? getFileIdentity(path) : entry);
      }
    }
  }
  return sha256.digest("hex");
}

const omitFileName = (head: Head): unknown => ({ ...head, file: undefined });

/** The sources' bytes are not part of it, because each stored batch has their digest. */
export async function getRunIdentity(
  settings: AuditSettings,
  set: SourceSet,
  subjects: string[],
): Promise<RunIdentity> {
  const { policy, secrets, heads, since, followsChains, exclude } = settings;
  return {
    inputs: [...set.files.map(({ name, size }) => [name, size]), await computeContentDigest(set)],
    keys: [policy.keys, [secrets.salt, secrets.key].map((list) => list.map((secret) => hash("sha256", secret)).sort())],
    options: [
      policy.rules,
      policy.recordAt,
      followsChains,
      exclude,
      subjects,
      heads.length,
      ...[...heads, ...since].map(omitFileName),
    ],
  };
}
