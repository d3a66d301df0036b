"""Transformers and TRL at the work of bench/speed/work.ts.

The first line of input is the work. Each later line asks for one round of it. A line is written when the
peer is ready, and after each round.
"""

import json
import os
import random
import sys
import tempfile
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

replies = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)
work = json.loads(sys.stdin.readline())
settings = dict(work["settings"])
attention = settings.pop("attn_implementation")
dtype = getattr(torch, work["precision"])
model = AutoModelForCausalLM.from_pretrained(work["model"], dtype=dtype, attn_implementation=attention)
tokenizer = AutoTokenizer.from_pretrained(work["model"])
lora = LoraConfig(r=work["rank"], lora_alpha=work["alpha"], target_modules="all-linear")


def await_turn() -> None:
    print("ready", file=replies)
    if not sys.stdin.readline():
        os._exit(0)


class Turns(TrainerCallback):  # type: ignore[misc]
    def on_step_begin(self, *_: object, **__: object) -> None:
        await_turn()

    def on_train_end(self, *_: object, **__: object) -> None:
        await_turn()


def sample() -> None:
    """A batch ends with its longest reply, since `generate` cannot let a finished row go."""
    merged = get_peft_model(model, lora).merge_and_unload().to(work["device"])
    size = settings.pop("batch_size")
    for requests in work["rounds"]:
        await_turn()
        for start in range(0, len(requests), size):
            batch = requests[start : start + size]
            prompts = {"input_ids": [request["prompt"] for request in batch]}
            inputs = tokenizer.pad(prompts, padding_side="left", return_tensors="pt").to(merged.device)
            longest = max(request["length"] for request in batch)
            lengths = {"min_new_tokens": longest, "max_new_tokens": longest}
            merged.generate(**inputs, **lengths, do_sample=True, top_k=0, top_p=1.0, **settings)
    await_turn()


def train(trainer: Any, config: Any, rows: list[dict[str, Any]], own: dict[str, Any], **parts: Any) -> None:
    quiet = {"report_to": "none", "save_strategy": "no", "logging_strategy": "no", "disable_tqdm": True}
    accumulation = len(work["rounds"][0]) * own.get("num_generations", 1)
    accumulation //= settings["per_device_train_batch_size"]
    arguments = config(
        output_dir=tempfile.gettempdir(),
        max_steps=len(work["rounds"]),
        gradient_accumulation_steps=accumulation,
        learning_rate=work["learningRate"],
        use_cpu=work["device"] == "cpu",
        bf16=work["precision"] == "bfloat16",
        **quiet | own | settings,
    )
    data = Dataset.from_list(rows)
    parts |= {"processing_class": tokenizer, "peft_config": lora, "callbacks": [Turns()]}
    trainer(model=model, args=arguments, train_dataset=data, **parts).train()


def grpo() -> None:
    chance = random.Random(0)

    def reward(completions: list[object], **_: object) -> list[float]:
        return [chance.random() for _ in completions]

    rows = [{"prompt": row["messages"]} for rows in work["rounds"] for row in rows]
    own = {
        "num_generations": work["samples"],
        "max_completion_length": work["length"],
        "generation_kwargs": {"min_new_tokens": work["length"]},
        "shuffle_dataset": False,
    }
    train(GRPOTrainer, GRPOConfig, rows, own, reward_funcs=reward)


def sft() -> None:
    rows = [
        {"prompt": row["messages"], "completion": [{"role": "assistant", "content": row["answer"]}]}
        for rows in work["rounds"]
        for row in rows
    ]
    train(SFTTrainer, SFTConfig, rows, {"train_sampling_strategy": "sequential"})


{"sample": sample, "grpo": grpo, "sft": sft}[work["kind"]]()
