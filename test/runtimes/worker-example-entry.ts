// The example Worker, with routes under /test that inject faults into its Durable Object.
import { Chain as ExampleChain } from "../../examples/worker/index.ts";

export { default } from "../../examples/worker/index.ts";

const FILL_STORAGE = `CREATE TRIGGER full_storage BEFORE INSERT ON receipt_ledger
  BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END`;

export class Chain extends ExampleChain {
  async fetch(request) {
    const { ctx } = this;
    const action = {
      "/test/restart": () => ctx.abort(),
      "/test/fill-storage": () => void ctx.storage.sql.exec(FILL_STORAGE),
      "/test/free-storage": () => void ctx.storage.sql.exec("DROP TRIGGER full_storage"),
      "/test/get-alarm": () => ctx.storage.getAlarm(),
      "/test/fire-alarm": () => ctx.storage.setAlarm(Date.now()),
    }[new URL(request.url).pathname];
    return action ? Response.json((await action()) ?? null) : super.fetch(request);
  }
}
