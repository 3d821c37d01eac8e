// The SHA-256 compression function (FIPS 180-4, section 6.2.2), unrolled.
//
// The rounds are one long chain of scalar operations, which leaves the vector units idle. So after every four rounds
// comes one vector step of the message schedule, for rounds that are still twelve or more away.
import { computeRootFractions, generateSha2Round, STATE_VARIABLES } from "./sha2.ts";

function generateRound(t: number): string {
  return generateSha2Round(
    t,
    `load<u32>(SCHEDULE, ${(t % 16) * 4})`,
    (a) => `rotr(rotr(${a}, 9) ^ ${a}, 13) ^ rotr(${a}, 2)`,
    (e) => `rotr(${e}, 6) ^ rotr(${e}, 11) ^ rotr(${e}, 25)`,
  );
}

/** Stores words 4q to 4q + 3 of the schedule, with their round constants added. */
function generateScheduleStep(q: number): string {
  const [w0, w1, w2, w3] = [0, 1, 2, 3].map((i) => `w${(q + i) % 4}`);
  const words = q < 4 ? `loadBigEndian(block + ${q * 16})` : `computeNextWords(${w0}, ${w1}, ${w2}, ${w3})`;
  return `
    ${w0} = inline.always(${words});
    v128.store(SCHEDULE, i32x4.add(${w0}, v128.load(ROUND_CONSTANTS, ${q * 16})), ${(q % 4) * 16});`;
}

export function generateSha256Blocks(): string {
  const body = [0, 1, 2, 3].map(generateScheduleStep);
  for (let t = 0; t < 64; t++) {
    body.push(generateRound(t));
    if (t % 4 === 3 && t < 48) body.push(generateScheduleStep((t + 13) / 4));
  }
  return `import { loadBigEndian, computeNextWords } from "../../assembly/sha256/schedule";

export const INITIAL_STATE = memory.data<u32>([${computeRootFractions(8, 2n, 32)}], 16);
const ROUND_CONSTANTS = memory.data<u32>([${computeRootFractions(64, 3n, 32)}], 16);
const SCHEDULE = memory.data(64, 16);

export function compressBlocks(state: usize, block: usize, end: usize): void {
  let w0: v128, w1: v128, w2: v128, w3: v128;
  ${STATE_VARIABLES.map((name, i) => `let ${name} = load<u32>(state, ${i * 4});`).join("\n  ")}
  for (; block < end; block += 64) {${body.join("")}
    ${STATE_VARIABLES.map((name, i) => `store<u32>(state, (${name} += load<u32>(state, ${i * 4})), ${i * 4});`).join("\n    ")}
  }
}
`;
}
