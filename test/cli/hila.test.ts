import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { allOf } from "../../src/core/lists.ts";
import { inWorkspace } from "../../src/run/resume.ts";
import { confer } from "../helpers/cli.ts";
import { lackingPython, tinyModel } from "../helpers/engine.ts";
import { jsonl, tempFolder } from "../helpers/files.ts";
import { readJsonl, saying } from "../helpers/scripted.ts";
import { setting } from "./support.ts";

const rows = [0, 1].map((i) => ({ question: `Question ${i}?`, answer: String(i) }));
const DATA = {
  "data/gsm8k/gsm8k_test.jsonl": jsonl(rows),
  "data/gsm8k/gsm8k_real_human.jsonl": jsonl([
    { ...rows[0], human_idea: "IDEA", human_reasoning: "REASONING gives 0" },
    { ...rows[1], human_idea: "IDEA" },
  ]),
};
const COMMON = "--dataset gsm8k --data_root data --agents 2 --rounds 2 --max_tokens 4";

async function project() {
  const { server } = await setting(0);
  const cwd = tempFolder(DATA);
  const env = { OPENAI_BASE_URL: server.url, OPENAI_API_KEY: "test" };
  const hila = async (line, input) => {
    const { status, stdout, stderr } = await confer(["hila", ...line.split(" "), "--json"], {
      cwd,
      env,
      input,
    });
    expect(status, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  /** Random weights give DEFER some chance, so with a threshold of 0 every task asks. */
  const script = async (flags, input) => {
    const model = `--agent_backend vllm --tokenizer_model ${await tinyModel()}`;
    const summary = await hila(
      `--mode mas_collaboration ${COMMON} ${model} --out_jsonl outputs/out.jsonl --threshold 0 ${flags}`,
      input,
    );
    const steps = await inWorkspace(join(cwd, ".confer"), async ({ journal }) =>
      allOf((await journal.steps(summary.runId, 0)).values()),
    );
    return { summary, steps, results: readJsonl(join(cwd, "outputs/out.jsonl")) };
  };
  return { cwd, server, hila, script };
}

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

  test("grpo_data, then training, then LoRA", async () => {
    const { cwd, hila, script } = await project();
    const model = await tinyModel();
    const collecting = "--out_grpo_jsonl groups.jsonl --rollout_strategy prefer_eval --exclude_self_eval";
    await hila(`--mode grpo_data ${COMMON} --model ${model} --human_openai_model big ${collecting}`);
    expect(readJsonl(join(cwd, "groups.jsonl"))).toMatchObject(
      [2, 1, 2, 1].map((peer) => ({
        candidates: [{ action_str: `EVAL ${peer}` }, { action_str: "CREATE" }, { action_str: "DEFER" }],
        rollout_chosen_action: expect.stringMatching(/^EVAL/),
      })),
    );
    const recipe =
      "--epochs 1 --per_device_batch_size 1 --grad_accum_steps 2 --lr 5e-5 --save_every 100 --log_every 1 " +
      "--max_prompt_tokens 512 --max_completion_tokens 16 --lora_r 4 --lora_alpha 8 --seed 1";
    const first = await hila(
      `--trainer grpo --train_jsonl groups.jsonl --model ${model} --output_dir inner --kl_beta 0.02 ${recipe}`,
    );
    expect(first).toMatchObject({
      examples: 4,
      steps: 2,
      metrics: { kl: expect.any(Number), ratio: expect.any(Number) },
    });

    const lora = "--lora_path inner --lora_name policy --lora_id 1";
    const { summary, steps } = await script(
      `--base_model ${model} ${lora} --human_openai_model big --save_sft_data True --sft_out_jsonl pairs.jsonl`,
    );
    expect(summary.correct).toBe(2);
    expect(steps[0].model).toMatch(/ \+ .*inner$/);

    await hila(
      `--trainer sft --train_jsonl pairs.jsonl --model ${model} --init_adapter inner --output_dir outer ${recipe}`,
    );
    expect(readdirSync(join(cwd, "outer"))).toEqual(["adapter_config.json", "adapter_model.safetensors"]);
  });

  test("interactive", async () => {
    const { server, script } = await project();
    const flags = `--model ${await tinyModel()} --interaction_mode interactive --interactive_multiline --limit 1`;
    const { results } = await script(flags, "None are left.\nFinal answer: 0\n\n");
    expect(results).toMatchObject([{ correct: true, reply: "None are left.\nFinal answer: 0" }]);
    expect(server.requests).toEqual([]);
  });

  test("active hints", async () => {
    const { script } = await project();
    const hints = "--split human --human_active_flag --active_source human_idea";
    const { summary, steps } = await script(`--model ${await tinyModel()} --human_openai_model big ${hints}`);
    expect(summary.hinted).toBe(2);
    const hinted = steps.filter(({ messages }) => messages[0].content.includes("IDEA"));
    expect(hinted.map(({ name }) => name)).toEqual(["0/0/draft", "0/1/draft"]);
  });

  test("passive feedback, with the live expert for a row that has none", async () => {
    const { server, script } = await project();
    const { results } = await script(`--model ${await tinyModel()} --split human --human_passive_flag`);
    expect(results[0]).toMatchObject({ correct: true, reply: "REASONING gives 0" });
    expect(server.requests).toMatchObject([
      { body: { model: "gpt-4o-mini" }, prompt: expect.stringContaining("Question 1?") },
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
