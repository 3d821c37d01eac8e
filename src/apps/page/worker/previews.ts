// The start of a single receipt's content, for its report.
import type { ContentPreview, ContentPreviews } from "../../../audit/report/single-record.ts";
import { ByteReader } from "../../../buckets/byte-reader.ts";
import { decompressChunks } from "../../../buckets/gzip.ts";
import type { FileBytes } from "../../../buckets/platform.ts";
import type { RoleAssignment } from "./assign-roles.ts";
import { ignoreCorruption } from "./entries.ts";
import { PAGE_PLATFORM } from "./platform.ts";

const MAX_PREVIEW_BYTES = 4096;

/** Returns undefined unless `head` is text. It may end inside a character. */
function decodePreview(head: Uint8Array): string | undefined {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[head.subarray(0, 2).join()];
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(head, { stream: true });
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

async function createPreview(name: string, bytes: FileBytes): Promise<ContentPreview> {
  const head = await new ByteReader(decompressChunks(bytes, PAGE_PLATFORM)).peek(MAX_PREVIEW_BYTES + 1);
  const isTruncated = head.length > MAX_PREVIEW_BYTES;
  return { name, text: decodePreview(head.subarray(0, MAX_PREVIEW_BYTES)), isTruncated };
}

/** A file is previewed only if it has the recorded digest. The report omits a side whose check did not pass. */
export async function createPreviews({ entries, records, isSmall }: RoleAssignment): Promise<ContentPreviews> {
  const previews: ContentPreviews = {};
  for (const claim of isSmall && records.length === 1 ? records[0].claims : []) {
    const entry = entries.find(({ matches }) => matches.includes(claim));
    const bytes = entry?.open() ?? claim.inlineContent;
    if (bytes && claim.role !== "subject")
      previews[claim.role] = await createPreview((entry ?? claim.source).name, bytes).catch(ignoreCorruption);
  }
  return previews;
}
