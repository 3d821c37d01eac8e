import { once } from "node:events";
import type { Command } from "commander";
import { startWorker } from "../../node/queue/worker.ts";
import { addSecretListFlags, collectValues, createJobsOption, readSecretLists, type SecretListFlags } from "./flags.ts";
import { printWarning } from "./io.ts";

interface WorkerFlags extends SecretListFlags {
  queue: string;
  content?: string[];
  jobs?: number;
}

async function runWorker({ queue, content, jobs, ...flags }: WorkerFlags): Promise<void> {
  let lastMessage = "";
  const onError = ({ message }: Error): void => {
    if (message !== lastMessage) printWarning(message);
    lastMessage = message;
  };
  const worker = await startWorker({ queue, content, jobs, onError, ...(await readSecretLists(flags)) });
  const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  printWarning("the worker is ready");
  await stopped;
  await worker.close();
}

export function addWorkerCommand(program: Command): void {
  const command = program
    .command("worker")
    .description("verify records for `verify --queue`, until stopped")
    .requiredOption("--queue <url>", "redis://HOST:PORT")
    .option(
      "--content <path>",
      "where a run's --content is on this machine, if not at the same path; repeat it for each, in order",
      collectValues,
    );
  addSecretListFlags(command).addOption(createJobsOption()).action(runWorker);
}
