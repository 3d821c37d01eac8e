// Runs one case of the Bucket contract, or of the R2 fault cases, on a real R2 binding.
import { createR2Bucket } from "../../src/buckets/r2.ts";
import { CONTRACT_CASES } from "../buckets/contract.ts";

/** Every second write takes effect or not, and then fails as R2 does. */
function injectWriteFaults(binding, takesEffect) {
  let writeCount = 0;
  const put = async (...args) => {
    if (writeCount++ % 2 === 1) return binding.put(...args);
    if (takesEffect) await binding.put(...args);
    throw new Error(
      takesEffect
        ? "Network connection lost."
        : "put: Reduce your concurrent request rate for the same object. (10058)",
    );
  };
  return new Proxy(binding, { get: (target, name) => (name === "put" ? put : target[name].bind(target)) });
}

export default {
  async fetch(request, { BUCKET }) {
    const { title, fault } = await request.json();
    const binding = fault ? injectWriteFaults(BUCKET, fault === "lost response") : BUCKET;
    const prefix = crypto.randomUUID();
    try {
      await CONTRACT_CASES[title](createR2Bucket(binding, { prefix }));
      const { objects } = await BUCKET.list({ prefix: `${prefix}/.` });
      return Response.json({ stagedKeys: objects.map(({ key }) => key) });
    } catch (error) {
      return Response.json({ error: error.stack });
    }
  },
};
