import { type Command, Option } from "commander";
import { CHECK_UTF8, ROUND_INTEGERS } from "../../core/abi.ts";
import type { AsyncSink } from "../../core/stage.ts";
import { resolveHashConfig } from "../../hash/config.ts";
import { DIALECT_STEPS, type Dialect } from "../../hash/json/dialects.ts";
import { AsyncPipeline } from "../../hash/streams.ts";
import { createRoundIntegersOption } from "./flags.ts";
import { printOutput } from "./io.ts";
import { LineTrackingInput } from "./line-tracking.ts";

/** Output is buffered up to this size, so that a small invalid document prints nothing but its error. */
const MAX_BUFFERED_OUTPUT_BYTES = 4 * 1024 * 1024;

async function runCanonicalize(name: string, flags: { as: Dialect; roundIntegers?: boolean }): Promise<void> {
  const input = new LineTrackingInput(name, true);
  const bufferedChunks: Uint8Array[] = [];
  let bufferedBytes = 0;
  const flush = async (): Promise<void> => {
    bufferedBytes = 0;
    for (const chunk of bufferedChunks.splice(0)) await printOutput(chunk);
  };
  const sink: AsyncSink = {
    write(chunk) {
      bufferedChunks.push(new Uint8Array(chunk));
      bufferedBytes += chunk.length;
    },
    get drained() {
      return bufferedBytes > MAX_BUFFERED_OUTPUT_BYTES ? flush() : undefined;
    },
  };
  const steps = DIALECT_STEPS[flags.as] | CHECK_UTF8 | (flags.roundIntegers ? ROUND_INTEGERS : 0);
  const pipeline = new AsyncPipeline({ ...resolveHashConfig("json", {}), steps }, sink, {});
  try {
    for await (const chunk of input.readChunks()) await pipeline.add(chunk);
    await pipeline.finish();
    await flush();
  } catch (error) {
    await input.reportError(error);
  }
}

export function addCanonicalizeCommand(program: Command): void {
  program
    .command("canonicalize")
    .description("print the canonical bytes of JSON text, with no final newline")
    .argument("[file]", '"-" is standard input', "-")
    .addOption(
      new Option("--as <dialect>", "the rules to follow").choices(Object.keys(DIALECT_STEPS)).default("rfc-8785-jcs"),
    )
    .addOption(createRoundIntegersOption())
    .action(runCanonicalize);
}
