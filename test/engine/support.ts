import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import type { Engine } from "../../src/engine/engine.ts";
import { tailOf } from "../../src/engine/failures.ts";
import type { SampleParams } from "../../src/engine/protocol.ts";
import { ensurePython } from "../../src/engine/setup.ts";

/** Calls the functions of a Python script, one at a time. */
export async function startPeer(script = new URL("peer.py", import.meta.url)) {
  const child = spawn(await ensurePython(), [fileURLToPath(script)], {
    env: { ...process.env, OMP_NUM_THREADS: "1" },
  });
  const output = tailOf(child.stderr);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async call(name: string, args: object) {
      child.stdin.write(`${JSON.stringify([name, args])}\n`);
      const line = await lines.next();
      if (line.done) throw new Error(`The peer failed:\n${output()}`);
      return JSON.parse(line.value);
    },
    close: () => child.kill(),
  };
}

export type Peer = Awaited<ReturnType<typeof startPeer>>;

const node = (type: string, properties: object, required: string[] = []) => ({
  type: "object",
  properties: { type: { const: type }, ...properties },
  required: ["type", ...required],
  additionalProperties: false,
});

export const SCHEMA = {
  $defs: {
    agent: node("agent", { role: { type: "string", maxLength: 12 }, tool: { enum: ["python", "search"] } }),
  },
  anyOf: [
    { $ref: "#/$defs/agent" },
    node("sequence", { steps: { type: "array", items: { $ref: "#/$defs/agent" }, maxItems: 2 } }, ["steps"]),
  ],
};

export const user = (content: string) => [{ role: "user" as const, content }];

export const encode = (engine: Engine, question: string, completions: string[] = []) =>
  engine.call("encode", { messages: user(question), completions });

export const sample = (engine: Engine, params: Partial<SampleParams> & { prompt: number[] }) =>
  engine.call("sample", { maxTokens: 6, temperature: 1, topP: 1, seed: 1, ...params });

const QUESTIONS = ["Hi", "Name a colour.", "Name a country.", `Sum up: ${"one two three four ".repeat(80)}`];

/** Prompts of several lengths, which share a prefix. */
export const promptsOf = (engine: Engine) =>
  Promise.all(QUESTIONS.map(async (text) => (await encode(engine, text)).prompt));

/** The engine's greedy replies, drawn together, are those of Transformers' `generate`. */
export async function expectGreedyReplies(engine: Engine, peer: Peer, model: string) {
  const prompts = await promptsOf(engine);
  const replies = await Promise.all(prompts.map((prompt) => sample(engine, { prompt, temperature: 0 })));
  const expected = await peer.call("greedy", { model, prompts, tokens: 6 });
  expect(replies.map((reply) => reply.ids)).toEqual(expected);
  expect(new Set(expected.map(String)).size).toBeGreaterThan(1);
}

/** Long replies come from folded weights, and short ones from the plain weights in two ways, by their number. */
export async function expectSamplerToAgree(engine: Engine, adapter: string) {
  for (const [count, maxTokens] of [
    [2, 3],
    [60, 3],
    [3, 40],
  ]) {
    const prompts = Array.from({ length: count }, (_, index) => [100 + index, maxTokens]);
    const replies = await Promise.all(
      prompts.map((prompt) => sample(engine, { adapter, prompt, maxTokens, ignoreEnd: true })),
    );
    const items = prompts.map((prompt, index) => ({ prompt, completions: [replies[index].ids] }));
    const { scores } = await engine.call("forward", { adapter, items });
    expect(replies.map(({ ids }) => ids.length)).toEqual(Array(count).fill(maxTokens));
    expectClose(
      replies.map(({ logprobs }) => [{ logprobs }]),
      scores,
    );
  }
}

/** The same structure, with every number within the tolerance. */
export function expectClose(actual: unknown, expected: unknown, tolerance = 1e-4) {
  const shape = (value: unknown) => JSON.parse(JSON.stringify(value, (_, v) => (Number.isFinite(v) ? 0 : v)));
  expect(shape(actual)).toEqual(shape(expected));
  expect(distance(actual, expected)).toBeLessThan(tolerance);
}

export function distance(a: unknown, b: unknown): number {
  if (typeof a === "number" && typeof b === "number") return Math.abs(a - b);
  if (typeof a !== "object" || !a || typeof b !== "object" || !b) return 0;
  return Math.max(0, ...Object.entries(a).map(([key, value]) => distance(value, Reflect.get(b, key))));
}
