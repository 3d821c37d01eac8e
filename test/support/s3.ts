// Starts a real S3 server, SeaweedFS, on loopback. `weed` must be on PATH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import aws4 from "aws4";

const CREDENTIALS = { accessKeyId: "test-access-key", secretAccessKey: "test-secret-key" };
const REGION = "us-east-1";
const START_TIMEOUT_MS = 200_000;

export async function findFreePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as { port: number }).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

export type S3Server = Awaited<ReturnType<typeof startS3Server>>;

export async function startS3Server() {
  const directory = mkdtempSync(join(tmpdir(), "receipt-hash-s3-"));
  const credentials = [{ accessKey: CREDENTIALS.accessKeyId, secretKey: CREDENTIALS.secretAccessKey }];
  const identities = [{ name: "test", credentials, actions: ["Admin", "Read", "Write", "List"] }];
  writeFileSync(join(directory, "s3.json"), JSON.stringify({ identities }));
  const portFlags = ["s3", "master", "volume", "filer"].flatMap((name) => [`-${name}.port`, `-${name}.port.grpc`]);
  const ports = await findFreePorts(portFlags.length);
  const logPath = join(directory, "log");
  const logDescriptor = openSync(logPath, "a");
  // biome-ignore format: related flags together
  const server = spawn("weed", [
    `-logdir=${directory}`, "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
    ...portFlags.map((flag, index) => `${flag}=${ports[index]}`), "-s3.port.iceberg=0",
    `-dir=${directory}`, "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
    "-volume.max=1000", "-master.volumeSizeLimitMB=1024", "-master.raftHashicorp",
  ], { cwd: directory, stdio: ["ignore", logDescriptor, logDescriptor] });
  await once(server, "spawn");
  const killServer = () => server.kill("SIGKILL");
  process.once("exit", killServer);
  const exited = once(server, "exit");
  const host = `127.0.0.1:${ports[0]}`;
  const endpoint = `http://${host}`;

  /** Sends a signed request for what the Bucket contract lacks. Resolves to the response's text. */
  async function sendRequest(method: string, path: string, body?: string): Promise<string> {
    const signed = aws4.sign(
      { service: "s3", region: REGION, host, method, path, body, headers: { "content-type": "text/xml" } },
      CREDENTIALS,
    );
    const response = await fetch(endpoint + signed.path, { method, headers: signed.headers as HeadersInit, body });
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response.text();
  }

  async function stop() {
    process.off("exit", killServer);
    killServer();
    await exited;
    rmSync(directory, { recursive: true, force: true });
  }

  let bucketCount = 0;
  /** Resolves to the `s3://` URL of a new, empty bucket. */
  async function createBucket({ isVersioned = false } = {}): Promise<string> {
    const name = `bucket-${++bucketCount}`;
    await sendRequest("PUT", `/${name}`);
    const versioning = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
    if (isVersioned) await sendRequest("PUT", `/${name}?versioning`, versioning);
    return `s3://${name}`;
  }

  const isWritable = async () => sendRequest("PUT", `/${(await createBucket()).slice("s3://".length)}/probe`, "probe");
  for (
    const deadline = Date.now() + START_TIMEOUT_MS;
    !(await isWritable().then(
      () => true,
      () => false,
    ));
    await sleep(200)
  ) {
    if (server.exitCode === null && Date.now() < deadline) continue;
    const log = readFileSync(logPath, "utf8");
    await stop();
    throw new Error(`weed did not start:\n${log.slice(-4000)}`);
  }

  return {
    endpoint,
    /** For `createS3Bucket`. */
    options: { endpoint, region: REGION, credentials: CREDENTIALS },
    /** For a child process, or `vi.stubEnv`. */
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ENDPOINT_URL_S3: "",
      AWS_REGION: REGION,
      AWS_ACCESS_KEY_ID: CREDENTIALS.accessKeyId,
      AWS_SECRET_ACCESS_KEY: CREDENTIALS.secretAccessKey,
      AWS_SESSION_TOKEN: "",
      AWS_EC2_METADATA_DISABLED: "true",
    },
    createBucket,
    sendRequest,
    stop,
  };
}
