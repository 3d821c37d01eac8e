// Converts the entries to an audit's sources, content and subjects, as the command does with paths.
import type { AuditRequest } from "../../../audit/audit.ts";
import { isGzipName } from "../../../audit/content/names.ts";
import type { BucketInput, Input } from "../../../audit/sources/input.ts";
import type { DirectoryFiles } from "../messages.ts";
import { isSide, PASSIVE_ROLES } from "../roles.ts";
import { createDirectoryBucket } from "./directory-bucket.ts";
import type { Entry } from "./entries.ts";
import { openRandomAccess, PAGE_PLATFORM } from "./platform.ts";

export type Evidence = Pick<AuditRequest, "sources" | "content" | "subjects" | "ownPaths" | "statedOptions">;

function createBucketInput(name: string, prefix: string, files: DirectoryFiles): BucketInput {
  const localFiles = {
    getSize: (key: string) => (files.get(key) as File).size,
    openRandomAccess: (key: string) => openRandomAccess(files.get(key) as File),
  };
  return { name, path: prefix ? name : undefined, prefix, bucket: createDirectoryBucket(files, name), localFiles };
}

const createInput = (entry: Entry): Input =>
  entry.directory ? createBucketInput(entry.name, `${entry.name}/`, entry.directory) : entry.createFileInput();
const groupFiles = (name: string, files: DirectoryFiles): Input[] =>
  files.size > 0 ? [createBucketInput(name, "", files)] : [];
const mapByName = (items: Entry[]): DirectoryFiles => new Map(items.map(({ name, file }) => [name, file as File]));

const isContentRoot = ({ role, file, container, guess }: Entry): boolean =>
  role === "archive" || (role === "content" && (container ? guess.role !== "content" : !file));

async function extractFile(entry: Entry): Promise<File> {
  const spool = PAGE_PLATFORM.createSpool();
  for await (const chunk of entry.open()) spool.write(chunk);
  return spool.finish().handle as File;
}

export async function listEvidence(entries: Entry[]): Promise<Evidence> {
  const items = entries.filter(({ parent }) => !parent);
  const roots = items.filter(isContentRoot);
  const looseContent = mapByName(items.filter((item) => item.role === "content" && !isContentRoot(item)));
  const sides = entries.filter(({ role }) => isSide(role));
  const subjects = entries.filter(({ role }) => role === "subject");
  // Once any content is given, every subject is expected among it.
  const hasContent = roots.length + looseContent.size + sides.length > 0;
  for (const entry of hasContent ? [...sides, ...subjects] : []) {
    const file = entry.file ?? (await extractFile(entry));
    // The audit finds it by the digest, which unlike a receipt's id is always a valid file name.
    for (const { hexDigests } of entry.claims)
      looseContent.set(`${entry.name}/${hexDigests[0]}${isGzipName(entry.name) ? ".gz" : ""}`, file);
  }
  const statedOptions: Record<string, string[]> = {};
  for (const { role = "", name } of sides) statedOptions[role] = [...(statedOptions[role] ?? []), name];
  return {
    sources: [
      ...items.filter(({ role }) => role === "archive" || role === "records").map(createInput),
      ...groupFiles("other files", mapByName(items.filter(({ role }) => role === "other"))),
    ],
    content: [...roots.map(createInput), ...groupFiles("", looseContent)],
    subjects: subjects.map(({ subjectFile }) => subjectFile),
    // Like a file that an option names, a file with a role of its own is not a source.
    ownPaths: new Set(
      entries.flatMap(({ parent, key, role }) =>
        parent && !PASSIVE_ROLES.includes(role) ? `${parent.name}/${key}` : [],
      ),
    ),
    statedOptions,
  };
}
