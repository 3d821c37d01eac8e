// Checks that each given chain head is present, and is a receipt of the agent under whose name it was given.
import { formatCount } from "../../core/display.ts";
import { type Column, NONE } from "../columns.ts";
import { describeAgent } from "./agents.ts";
import type { ChainInputs } from "./chains.ts";
import { type ChainHead, formatHeadFile, listOwnerIds } from "./heads-file.ts";
import type { SavedHeads } from "./saved-heads.ts";

function describeHead(head: ChainHead): string {
  const [id] = listOwnerIds(head);
  return `head ${head.head}${id === undefined ? "" : ` of ${describeAgent({ id })}`}${formatHeadFile(head)}`;
}

/** `primaryRows` are those of the GapFinder. */
export function checkExpectedHeads(inputs: ChainInputs, savedHeads: SavedHeads, primaryRows: Column): void {
  const { links, logs, heads, since, caveats } = inputs;
  const reportHead = (head: ChainHead, problem: string, row = NONE): void =>
    links.report("head-missing", () => `the ${describeHead(head)}${problem}`, row);

  /** Whether the run has a receipt of the head's chain that is no newer than the head, and so must have the head. */
  const isInRunRange = ({ agents }: ChainHead): boolean =>
    agents.some((agent) => {
      const firstRow = primaryRows.get(savedHeads.resolveAgent(agent));
      return firstRow !== NONE && links.sequences.get(firstRow) <= (agent.sequence ?? Number.NaN);
    });

  /** Returns false if neither this run nor an earlier audit has the head's receipt. */
  function checkOwner(head: ChainHead, savedHead?: ChainHead): boolean {
    const row = links.findByHash(head.head);
    const actualIds = row === NONE ? savedHead && listOwnerIds(savedHead) : [links.getAgent(row).id];
    const expectedIds = listOwnerIds(head);
    if (actualIds?.length && expectedIds.length > 0 && !expectedIds.some((id) => actualIds.includes(id)))
      reportHead(head, ` is a receipt of ${describeAgent({ id: actualIds[0] })}`, row);
    return actualIds !== undefined;
  }

  let olderHeadCount = 0;
  for (const head of heads) {
    if (checkOwner(head, savedHeads.all.get(links.digests.intern(head.head)))) continue;
    if (savedHeads.isSuperseded(head) && !isInRunRange(head)) {
      olderHeadCount++;
      caveats.addLimitation(
        () => `The ${describeHead(head)} is older than the earlier audit's end, so it was not checked.`,
      );
    } else {
      const mayBeOlder = since.length > 0 && head.sequence === undefined;
      links.findings.add("head-missing", () => [
        `the expected ${describeHead(head)} is missing or does not verify` +
          (mayBeOlder ? "; it has no sequence, so it may be older than the earlier audit's end" : ""),
      ]);
    }
  }
  if (olderHeadCount > 0) caveats.addUnchecked(formatCount(olderHeadCount, "older head"), "heads");
  for (const head of since)
    if (!checkOwner(head) && savedHeads.isSuperseded(head) && isInRunRange(head))
      reportHead(head, ", which an earlier audit saw, is not in its chain");

  // No saved checkpoint covers a receipt that was not yet logged, so only its saved head can show that it has vanished.
  for (const [digest, head] of savedHeads.newest) {
    const { origin, leafIndex = NONE } = head;
    const log = logs.find((candidate) => candidate.origin === origin);
    if (log?.isFullyRead && leafIndex >= log.firstIndex && log.leafIndexes.get(digest) === NONE)
      reportHead(head, ` was at index ${leafIndex} of the log, and is no longer in it`);
  }
}
