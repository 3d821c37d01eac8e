// Bundles a Worker with wrangler, and serves it from the real workerd on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { createInterface } from "node:readline";
import { getRuntimePath, type Project } from "./harness.ts";

const COMPATIBILITY_DATE = "2026-04-01";

export interface Workerd {
  url: string;
  pid: number;
  signal(name: NodeJS.Signals): void;
  stop(): Promise<unknown>;
  /** After `stop`, serves the same Worker on the same storage. */
  restart(): Promise<Workerd>;
}

async function spawnWorkerd(config: string): Promise<Workerd> {
  const child = spawn(getRuntimePath("workerd"), ["serve", config, "--control-fd=1"]);
  const exited = once(child, "exit");
  let stderrText = "";
  child.stderr.on("data", (chunk) => {
    stderrText += chunk;
  });
  const failed = exited.then(() => Promise.reject(new Error(`workerd ended: ${stderrText}`)));
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), failed]);
  return {
    url: `http://127.0.0.1:${JSON.parse(line).port}`,
    pid: child.pid as number,
    signal: (name) => void child.kill(name),
    stop: () => Promise.all([child.kill("SIGKILL"), exited]),
    restart: () => spawnWorkerd(config),
  };
}

/**
 * `settings` are further fields of the worker, and `services` further services, in workerd's own format.
 * `durableClass` names a class of Durable Objects, whose SQLite is kept in the project's folder.
 */
export async function startWorkerd(
  project: Project,
  wranglerArgs: string[],
  { flags = [] as string[], settings = "", services = "", durableClass = "" } = {},
) {
  rmSync(project.path("out"), { recursive: true, force: true });
  const compatibility = [
    "--compatibility-date",
    COMPATIBILITY_DATE,
    ...flags.flatMap((flag) => ["--compatibility-flag", flag]),
  ];
  project.run(
    getRuntimePath("wrangler"),
    "deploy",
    ...wranglerArgs,
    ...compatibility,
    "--name",
    "test",
    "--dry-run",
    "--outdir",
    project.path("out"),
  );

  const files = readdirSync(project.path("out"));
  const declareModules = (extension: string, kind: string) =>
    files.filter((name) => name.endsWith(extension)).map((name) => `(name = "${name}", ${kind} = embed "out/${name}")`);
  mkdirSync(project.path("storage"), { recursive: true });
  const durableObjectConfig = `durableObjectStorage = (localDisk = "storage"),
    durableObjectNamespaces = [(className = "${durableClass}", uniqueKey = "objects", enableSql = true)],`;
  const config = project.write(
    "workerd.capnp",
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "main", worker = (
          modules = [${[...declareModules(".js", "esModule"), ...declareModules(".wasm", "wasm")]}],
          compatibilityDate = "${COMPATIBILITY_DATE}", compatibilityFlags = ${JSON.stringify(flags)},
          ${durableClass && durableObjectConfig} ${settings}
        )),
        (name = "storage", disk = (path = ${JSON.stringify(project.path("storage"))}, writable = true)),
        (name = "internet", network = (allow = [])), ${services}
      ],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
    );`,
  );

  return spawnWorkerd(config);
}
