import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { COMMON, project } from "../cli/hila-support.ts";
import { lackingPython, tinyModel } from "../helpers/engine.ts";
import { readJsonl } from "../helpers/scripted.ts";

describe.skipIf(lackingPython())("HILA's scripts", () => {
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
