import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Random } from "../../bench/random.ts";
import { mutateSample } from "./mutate.ts";

/** Each file in targets/ exports one or more of these. */
export interface FuzzTarget {
  name: string;
  /** Runs one case, which depends only on `random`. Throws if it has a finding. */
  run(random: Random): void | Promise<void>;
}

/** A target that passes a mutation of one of `samples` to `checkInput`. */
export function createMutationTarget(name, samples, checkInput): FuzzTarget {
  return {
    name,
    async run(random) {
      const input = mutateSample(random, samples);
      try {
        await checkInput(input, random);
      } catch (cause) {
        throw new Error(`the input in base64 is ${input.toString("base64")}`, { cause });
      }
    },
  };
}

export const pickChunkSizes = (random) =>
  Array.from({ length: 3 }, () => random.nextInteger(1, random.pick([4, 70, 3000])));

const directory = mkdtempSync(join(tmpdir(), "receipt-hash-fuzz-"));
process.on("exit", () => rmSync(directory, { recursive: true }));

/** Returns the path of a file that is removed at exit. Without `content`, the file is not written. */
export function createTemporaryFile(name, content?) {
  if (content !== undefined) writeFileSync(join(directory, name), content);
  return join(directory, name);
}
