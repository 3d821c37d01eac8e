// The value of each byte as a hex digit, or -1, for assembly/json/escapes.ts.

export function generateHexValues(): string {
  const values = Array.from({ length: 256 }, (_, byte) => Number.parseInt(String.fromCharCode(byte), 16));
  return `export const HEX_VALUES = memory.data<i8>([${values.map((value) => (Number.isNaN(value) ? -1 : value))}]);\n`;
}
