import { execFileSync } from "node:child_process";

const DRIVER = `
import json, sys
sys.path.insert(0, "vectors")
from hashing_profile import Refusal, digest

def run(case):
    content = case["content"]
    secrets = {name: bytes.fromhex(case[name]) for name in ("salt", "key") if name in case}
    try:
        return digest(content["text"] if "text" in content else bytes.fromhex(content["hex"]), case["profile"],
                      receipt_id=case.get("receiptId"), round_integers=case.get("roundIntegers", False), **secrets)
    except Refusal as refusal:
        return refusal.code
`;

/** Maps a Python expression in `case` over JSON values. */
export function evaluateInPython(expression, cases) {
  const script = `${DRIVER}\nprint(json.dumps([${expression} for case in json.load(sys.stdin.buffer)]))`;
  return JSON.parse(
    execFileSync("python3", ["-B", "-c", script], { input: JSON.stringify(cases), maxBuffer: 2 ** 28 }).toString(),
  );
}

/** The reference's digest or error code for each case, in the format of the vectors. */
export const computePythonDigests = (cases) => evaluateInPython("run(case)", cases);
