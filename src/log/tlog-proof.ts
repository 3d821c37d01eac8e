// C2SP tlog-proof: a leaf's index, its inclusion proof and a checkpoint, as text.
import { encodeBase64 } from "../hash/engine/base64.ts";
import {
  type Checkpoint,
  createInvalidCheckpointError,
  formatCheckpoint,
  parseCheckpoint,
  parseDecimal,
  parseHash,
  splitNoteLines,
} from "./checkpoint.ts";

export interface TlogProof {
  index: number;
  /** From the leaf's sibling up to the root's child. */
  hashes: Uint8Array[];
  checkpoint: Checkpoint;
}

const HEADER = "c2sp.org/tlog-proof@v1";
const INDEX_LABEL = "index ";

export function formatTlogProof({ index, hashes, checkpoint }: TlogProof): string {
  return [HEADER, `${INDEX_LABEL}${index}`, ...hashes.map(encodeBase64), "", formatCheckpoint(checkpoint)].join("\n");
}

/** Throws `invalid-checkpoint`. The optional `extra` line is unauthenticated, and is ignored. */
export function parseTlogProof(text: string): TlogProof {
  const [header, ...lines] = splitNoteLines(text);
  if (header !== HEADER) throw createInvalidCheckpointError(`a tlog-proof must start with the line "${HEADER}"`);
  if (lines[0]?.startsWith("extra ")) lines.shift();
  const blankLineIndex = lines.indexOf("");
  if (blankLineIndex < 1 || !lines[0].startsWith(INDEX_LABEL))
    throw createInvalidCheckpointError(
      'a tlog-proof must have an "index" line, and a blank line before its checkpoint',
    );
  return {
    index: parseDecimal(lines[0].slice(INDEX_LABEL.length), "the tlog-proof's index"),
    hashes: lines.slice(1, blankLineIndex).map((line) => parseHash(line, "each hash of a tlog-proof")),
    checkpoint: parseCheckpoint(lines.slice(blankLineIndex + 1).join("\n")),
  };
}
