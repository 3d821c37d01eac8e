// Archives with a directory of content. One that exists in the directory of `--keep` is reused.
import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, writeFileSync } from "node:fs";
import { createProfile, hash, saltedProfile } from "receipt-hash";
import { writeChunks } from "../commands/files.ts";
import { resolveBenchPath } from "../commands/processes.ts";
import { generateReceiptChain, KEYS } from "./archives.ts";

export interface ContentArchive {
  receipts: string;
  content: string;
  /** The path of the public key, in base64. */
  key: string;
}

export interface ArchiveLayout {
  /** `linked` files are hard links to a few others, so that millions fit in the page cache. */
  files: "none" | "distinct" | "linked";
  /** Each receipt has its own salt key, as with a ledger's content bucket. */
  isSalted?: boolean;
}

const CONTENT_BYTES = { input: 4096, output: 1500 };
const LINK_TARGET_COUNT = 100;

export function createContentArchive(name: string, count: number, { files, isSalted }: ArchiveLayout): ContentArchive {
  const [receipts, content, key] = ["receipts.jsonl", "content", "key"].map((file) =>
    resolveBenchPath(`${name}/${file}`),
  );
  if (existsSync(key)) return { receipts, content, key };
  mkdirSync(content, { recursive: true });
  const linkTargets = new Map<string, { path: string; bytes: Uint8Array }>();
  let receiptCount = 0;
  const storeContent = (receiptId: string): object => {
    const decision: Record<string, unknown> = {};
    const saltKey = isSalted ? randomBytes(32) : undefined;
    if (saltKey) writeFileSync(`${content}/${receiptId}.salt-key`, saltKey);
    receiptCount++;
    for (const [side, size] of Object.entries(CONTENT_BYTES)) {
      const [path, targetName] = [`${content}/${receiptId}.${side}`, side + (receiptCount % LINK_TARGET_COUNT)];
      const target = linkTargets.get(targetName);
      const bytes = target?.bytes ?? randomBytes(size);
      if (target) linkSync(target.path, path);
      else writeFileSync(path, bytes);
      if (!target && files === "linked") linkTargets.set(targetName, { path, bytes });
      const profile = saltKey ? saltedProfile("binary", { key: saltKey, info: side }) : createProfile("binary");
      decision[`${side}_profile`] = profile;
      decision[`${side}_hash`] = hash(bytes, profile, saltKey && { key: saltKey, receiptId });
    }
    return decision;
  };
  function* generateLines(): Generator<string> {
    for (const receipt of generateReceiptChain(count, files === "none" ? undefined : storeContent))
      yield `${JSON.stringify(receipt)}\n`;
  }
  writeChunks(receipts, generateLines());
  writeFileSync(key, KEYS.ed25519.publicKey.export({ type: "spki", format: "der" }).toString("base64"));
  return { receipts, content, key };
}
