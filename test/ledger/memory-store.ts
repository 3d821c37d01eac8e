// A store that indexes ids, in memory.

/** `onStep(step)` is awaited before `extend` ("begin"), before the write ("write") and after it ("commit"). */
export function createIndexedStore(onStep = (_step: string): unknown => undefined) {
  const [rows, heads, textsById] = [[], new Map(), new Map()];
  const findReceipts = async (ids) => ids.map((id) => textsById.get(id));
  return {
    rows,
    findReceipts,
    async append(agents, extend) {
      await onStep("begin");
      const batch = await extend(
        agents.map((agent) => heads.get(agent)),
        findReceipts,
      );
      await onStep("write");
      for (const row of batch) {
        rows.push(row);
        heads.set(row.agent, row.text);
        textsById.set(row.id, row.text);
      }
      await onStep("commit");
    },
    async *newest() {
      yield* heads.values();
    },
  };
}
