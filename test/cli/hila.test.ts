import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { confer } from "../helpers/cli.ts";
import { lackingPython, tinyModel } from "../helpers/engine.ts";
import { tempFolder } from "../helpers/files.ts";
import { readJsonl, saying } from "../helpers/scripted.ts";

import { COMMON, DATA, project } from "./hila-support.ts";

describe.skipIf(lackingPython())("HILA's scripts", () => {
  test("basic, and saving pairs", async () => {
    const { cwd, server, script } = await project();
    const saving = "--save_sft_data --sft_out_jsonl pairs.jsonl";
    const { results } = await script(`--model ${await tinyModel()} --human_openai_model big ${saving}`);
    expect(server.requests.map(({ body }) => body.model)).toEqual(["big", "big"]);
    expect(results[1]).toMatchObject({
      ...{ id: expect.any(String), task_type: "math_numeric", question: "Question 1?", gold: "1", pred: "1" },
      ...{ correct: true, agent_pred_strs: ["1", "1"], agent_final_raws: [saying(1), saying(1)] },
    });
    expect(readJsonl(join(cwd, "pairs.jsonl"))).toMatchObject([
      { completion: saying(0) },
      { completion: saying(1) },
    ]);
  });
});

test("--agent_backend openai needs no local model", async () => {
  const { hila } = await project();
  const summary = await hila(
    `${COMMON} --agent_backend openai --openai_model m --human_openai_model big --limit -1`,
  );
  expect(summary).toMatchObject({ tasks: 2, correct: 2, expertCalls: 1 });
});

test.each([
  ["--dataset amc --model m", /amc_test\.jsonl/],
  [`${COMMON} --mode grpo_data --model m`, /needs --out_grpo_jsonl/],
  [`${COMMON} --model m --out_jsonl a.jsonl --save_sft_data --sft_out_jsonl ./a.jsonl`, /name one file/],
])("`confer hila %s` is refused", async (line, message) => {
  const { status, stderr } = await confer(["hila", ...line.split(" ")], { cwd: tempFolder(DATA) });
  expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
});
