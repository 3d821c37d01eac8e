const TOKENS = [
  ...'"\\,:[]{}=-+.eE0 \r\n',
  ...[
    "\\u",
    "\\ud83d",
    "\\ude00",
    "\\r",
    "null",
    "1e400",
    "9007199254740993",
    "0.000000",
    "99999999999999999",
    "}{",
    "\ufeff",
  ],
  ...[
    "\u0301",
    "\u0316".repeat(520),
    "\u1161",
    "\u11a8",
    "\ufdfa",
    "\u3133",
    "\u{113c2}",
    "\u{10efd}",
    "\u0e48",
    "\uff5a",
    "😀",
  ],
  ...["[".repeat(500), '{"a":'.repeat(500), "x".repeat(300), "0".repeat(400)],
].map((token) => Buffer.from(token));

/** A sample with a few edits, some of which splice in part of another. */
export function mutateSample(random, samples) {
  let bytes = Buffer.from(random.pick(samples));
  for (let editCount = random.nextInteger(0, 3); editCount > 0; editCount--) {
    const offset = random.nextInteger(0, bytes.length);
    const other = random.nextBoolean(0.5) ? bytes : Buffer.from(random.pick(samples));
    const sourceOffset = random.nextInteger(0, other.length);
    const insertions = [
      random.nextBytes(1),
      random.pick(TOKENS),
      other.subarray(sourceOffset, sourceOffset + random.nextInteger(1, 200)),
      Buffer.alloc(0),
    ];
    const removedLength = random.pick([
      0,
      0,
      1,
      1,
      random.nextInteger(0, 20),
      random.nextBoolean(0.2) ? bytes.length : 0,
    ]);
    bytes = Buffer.concat([bytes.subarray(0, offset), random.pick(insertions), bytes.subarray(offset + removedLength)]);
  }
  return bytes;
}
