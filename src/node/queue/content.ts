// Opens a run's content on a queue worker, so that the worker gives the results that the run would compute itself.
import type { ContentListing } from "../../audit/content/listing.ts";
import { assertUndamaged, type ContentRoot, closeBucket, openContentRoot } from "../../audit/sources/input.ts";
import { ContainerBucket } from "../../buckets/container.ts";
import { formatCount } from "../../core/display.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { openInput } from "../audit/inputs.ts";
import { NODE_PLATFORM } from "../buckets/platform.ts";
import { createQueueError } from "./redis.ts";

/** One content root, as the run found it. */
export interface RunContent extends Pick<ContentRoot, "prefix" | "nestedKeys"> {
  /** The real path or the URL of the input that the root is, or is nested in. */
  location: string;
  /** The position of that input among the run's. */
  inputIndex: number;
  /** The run reports such damage itself. */
  isDamaged: boolean;
}

export function describeContent(roots: readonly ContentRoot[]): RunContent[] {
  return roots.map(({ prefix, nestedKeys, input, bucket }) => {
    if (input.path === undefined)
      throw createInvalidArgumentError(
        `queue workers cannot open the content ${input.name}; give a path or an s3:// URL`,
      );
    const inputIndex = roots.findIndex((root) => root.input === input);
    const isDamaged = bucket instanceof ContainerBucket && bucket.damage !== undefined;
    return { prefix, nestedKeys, location: input.path, inputIndex, isDamaged };
  });
}

export function closeRunContent(roots: readonly ContentRoot[]): void {
  for (const { bucket } of roots) closeBucket(bucket);
}

/** `ownLocations` replace the run's inputs, in order. If there are none, the run's are used. */
export async function openRunContent(expected: RunContent[], ownLocations: readonly string[]): Promise<ContentRoot[]> {
  const inputCount = expected.filter(({ nestedKeys }) => nestedKeys.length === 0).length;
  if (inputCount > 0 && ownLocations.length > 0 && ownLocations.length !== inputCount)
    throw createQueueError(
      `it has ${formatCount(ownLocations.length, "content path")}, and the run has ${inputCount}; give it one --content for each`,
    );
  const roots: ContentRoot[] = [];
  try {
    for (const { prefix, nestedKeys, location, inputIndex, isDamaged } of expected) {
      const root = await openContentRoot(openInput(ownLocations[inputIndex] ?? location), nestedKeys, NODE_PLATFORM);
      roots.push({ ...root, prefix });
      if (!isDamaged) assertUndamaged(root.bucket);
    }
    return roots;
  } catch (error) {
    closeRunContent(roots);
    throw error;
  }
}

/** Files may have been added since the run listed them. Missing ones, as on an unmounted share, would change verdicts. */
export function assertNoMissingFiles(
  roots: readonly ContentRoot[],
  listing: ContentListing,
  expectedCounts: number[],
): void {
  for (const [index, { name, prefix }] of roots.entries()) {
    const count = listing.fileCounts[index];
    if (count < expectedCounts[index])
      throw createQueueError(
        `${name} has ${formatCount(count, "file")}, and the run's ${prefix.slice(0, -1)} has ${expectedCounts[index]}`,
      );
  }
}
