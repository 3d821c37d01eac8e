// node latency-proxy.cjs PORT DELAY_MS: forwards loopback connections to PORT, delays each request, and prints its own port.
import { type AddressInfo, connect, createServer } from "node:net";

const [port, delayMs] = process.argv.slice(2).map(Number);

const server = createServer({ noDelay: true }, (client) => {
  const upstream = connect({ port, host: "127.0.0.1", noDelay: true });
  client.on("data", (chunk) => setTimeout(() => upstream.write(chunk), delayMs));
  upstream.pipe(client);
  for (const socket of [client, upstream]) {
    socket.on("error", () => {}).on("close", () => (socket === client ? upstream : client).destroy());
  }
}).listen({ port: 0, host: "127.0.0.1", backlog: 2048 }, () => console.log((server.address() as AddressInfo).port));
