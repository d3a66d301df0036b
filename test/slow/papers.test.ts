import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { confer, inProject } from "../helpers/cli.ts";
import { lackingPython, tinyModel } from "../helpers/engine.ts";
import { jsonl, tempFolder } from "../helpers/files.ts";
import { lackingProgram } from "../helpers/needs.ts";
import { scriptedServer } from "../helpers/server.ts";

const TOY = "--device cpu --max-tokens 6 --batch-size 2 --eval-limit 2 --cache-megabytes 64 --out out --json";
const ONLINE = "--ranks 2 --steps 1";
const PAPERS = {
  "dlpo-llama-3.1-8b.yaml": ["llama", "dlpo sums.jsonl --limit 6 --epochs 1 --lesson-epochs 1"],
  "at-grpo-qwen3-1.7b.yaml": ["qwen3", `team ${ONLINE} --turns 1 --entropy-bonus 0.1`],
  "at-grpo-qwen3-8b.yaml": [
    "qwen3",
    `team sums.jsonl ${ONLINE} --turns 1 --test test.jsonl --entropy-bonus 0.1`,
  ],
  // Random weights solve nothing, which leaves a cold start nothing to teach.
  "meta-agent-x-qwen3-8b.yaml": [
    "qwen3",
    `design sums.jsonl ${ONLINE} --mix more.jsonl --mix most.jsonl --test test.jsonl --steps 2 --stage-steps 1 ` +
      "--design-depth 0 --design-text 0 --max-calls 4 --cold-start none --entropy-bonus 0.1",
  ],
};

const sums = (from: number) =>
  jsonl(
    Array.from({ length: 12 }, (_, i) => ({ question: `What is ${from + i} plus 1?`, answer: from + i + 1 })),
  );

test("every configuration has a check", () => {
  expect(readdirSync(inProject("examples/papers")).sort()).toEqual(Object.keys(PAPERS).sort());
});

describe.skipIf(lackingPython() || lackingProgram("bwrap"))("the papers' set-ups, at toy size", () => {
  test.each(Object.entries(PAPERS))(
    "%s trains and writes its weights",
    { timeout: 900_000 },
    async (name, [family, flags]) => {
      const expert = await scriptedServer(() => "Final answer: 3");
      onTestFinished(expert.close);
      const cwd = tempFolder({
        "sums.jsonl": sums(0),
        "more.jsonl": sums(20),
        "most.jsonl": sums(40),
        "test.jsonl": sums(60),
      });
      const own = ["--config", inProject(`examples/papers/${name}`), "--model", await tinyModel(family)];
      const env = { OPENAI_BASE_URL: expert.url };
      const { status, stdout, stderr } = await confer(["train", ...`${flags} ${TOY}`.split(" "), ...own], {
        cwd,
        env,
      });
      expect(status, stderr).toBe(0);
      expect(JSON.parse(stdout).after).toMatchObject({ failed: 0 });
      const written = readdirSync(join(cwd, "out"), { recursive: true });
      expect(written).toContainEqual(expect.stringMatching(/model\.safetensors$/));
    },
  );
});
