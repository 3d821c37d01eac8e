// Generated requests and responses in the shapes of model APIs.
import { generateArray } from "./documents.ts";
import { generateProse } from "./prose.ts";
import { Random } from "./random.ts";

const CODE = 'if (order.status === "open") {\n\treturn format(order.id + "\\n");\n}\n';

export function generatePayloads(): Record<string, unknown> {
  const random = new Random(4);
  const spanish = generateProse("Spanish", 60_000, random);
  const ascii = spanish.normalize("NFD").replace(/[^\0-\x7f]/g, "");
  const multilingual = [ascii, ascii, spanish, generateProse("Japanese", 20_000, random)];
  const words = ascii.split(/\W+/).filter(Boolean);

  const pickText = (minLength: number, maxLength: number, text = ascii): string => {
    const start = random.nextInteger(0, text.length - maxLength);
    return text.slice(start, start + random.nextInteger(minLength, maxLength));
  };
  const generateTool = (): object => {
    const names = generateArray(random.nextInteger(1, 6), () => `${random.pick(words)}_${random.pick(words)}`);
    const properties = names.map((name) => [
      name,
      { type: random.pick(["string", "integer"]), description: pickText(20, 120) },
    ]);
    const parameters = { type: "object", properties: Object.fromEntries(properties), required: names.slice(0, 2) };
    return { type: "function", function: { name: random.pick(words), description: pickText(60, 400), parameters } };
  };
  const generateTurn = (text: string): object[] => {
    const id = `call_${random.nextHex(24)}`;
    const rows = generateArray(random.nextInteger(1, 8), (index) => ({ index, title: pickText(10, 60, text) }));
    const call = { name: random.pick(words), arguments: JSON.stringify({ query: pickText(10, 80, text), limit: 10 }) };
    return [
      { role: "user", content: pickText(20, 400, text) },
      { role: "assistant", content: null, tool_calls: [{ id, type: "function", function: call }] },
      { role: "tool", tool_call_id: id, content: JSON.stringify(rows) },
      { role: "assistant", content: pickText(100, 1500, text) + CODE.repeat(random.nextInteger(0, 3)) },
    ];
  };
  const generateChat = (turnCount: number, toolCount: number, texts: string[]): object => ({
    model: "example-large",
    temperature: 0.7,
    messages: generateArray(turnCount, () => generateTurn(random.pick(texts))).flat(),
    tools: generateArray(toolCount, generateTool),
  });
  const generateEmbeddings = (round: (value: number) => number): object => ({
    object: "list",
    data: generateArray(16, (index) => ({
      object: "embedding",
      index,
      embedding: generateArray(1536, () => round((random.nextFraction() - random.nextFraction()) / 16)),
    })),
  });
  const generateToken = (): object => {
    const token = random.pick(["", " "]) + random.pick(words).slice(0, 7);
    const logprob = Number((-20 * random.nextFraction() ** 4).toPrecision(8));
    return { token, logprob, bytes: [...new TextEncoder().encode(token)] };
  };
  const image = btoa(Array.from(random.nextBytes(600_000), (byte) => String.fromCharCode(byte)).join(""));
  const imageParts = [
    { type: "text", text: pickText(50, 200) },
    { type: "image_url", image_url: { url: `data:image/png;base64,${image}` } },
  ];
  const logprobs = generateArray(800, () => ({ ...generateToken(), top_logprobs: generateArray(5, generateToken) }));
  return {
    "short chat with tools": generateChat(2, 4, [ascii]),
    "long chat with tools": generateChat(60, 20, [ascii]),
    "multilingual chat with tools": generateChat(60, 20, multilingual),
    "base64 image": { model: "example-large", messages: [{ role: "user", content: imageParts }] },
    "embeddings, 8 digits": generateEmbeddings((value) => Number(value.toPrecision(8))),
    "embeddings, 17 digits": generateEmbeddings(Math.fround),
    "log-probabilities": { choices: [{ index: 0, logprobs: { content: logprobs } }] },
  };
}
