/** One batch's gradient: the engine scores, the losses differentiate, and the engine propagates. */
import { Fault } from "../../core/errors.ts";
import { mean, sum } from "../../core/stats.ts";
import type { Engine } from "../../engine/engine.ts";
import type { ForwardItem } from "../../engine/protocol.ts";
import { isFlat } from "../losses/advantages.ts";
import { choicesOf, type Group, type LossResult, weightedSum } from "../losses/loss.ts";
import type { Term } from "./batches.ts";
import { microBatches } from "./micro-batches.ts";

export type Metrics = Record<string, number>;

export interface GradientOptions {
  adapter: string;
  /** The base model is `{}`. */
  reference: { adapter?: string };
  microBatchTokens: number;
  gradientCheckpointing: boolean;
}

/** Adds the batch's gradient to the adapter's. An abort takes effect between passes, and leaves part of it. */
export async function accumulate(
  engine: Engine,
  batch: Term[],
  options: GradientOptions,
  signal?: AbortSignal,
): Promise<Metrics> {
  const passes = microBatches(batch, options.microBatchTokens * engine.info.ranks);
  const results: LossResult[] = [];
  for (const { terms, needs } of passes) {
    signal?.throwIfAborted();
    const { scores } = await engine.call("forward", {
      adapter: options.adapter,
      items: terms.map((term) => forwardItem(term.group)),
      entropy: needs.entropy,
      reference: needs.reference ? options.reference : undefined,
      keepGraph: true,
      checkpointing: options.gradientCheckpointing,
    });
    const weighted = terms.map(({ group, loss, weight }, i) =>
      weightedSum([weight, loss])(group, scores[i] ?? []),
    );
    if (!weighted.every((result) => Number.isFinite(result.value))) {
      const fix = "Lower the learning rate, or check the rewards and the loss.";
      throw new Fault("engine", `The loss is NaN or infinite. ${fix}`, { fatal: true });
    }
    await engine.call("backward", { derivatives: weighted.map((result) => result.derivatives) });
    results.push(...weighted);
  }
  return {
    ...meanMetrics([...results.map((result) => result.metrics ?? {}), ...batch.map(rewardMetrics)]),
    loss: sum(results.map((result) => result.value)),
    tokens: sum(passes.map((pass) => pass.tokens)),
  };
}

export function forwardItem(group: Group): ForwardItem {
  const { prompt, completions, schema, temperature, topP } = group;
  return { prompt, completions, choices: choicesOf(group), schema, temperature, topP };
}

function rewardMetrics({ group: { rewards, advantages } }: Term): Metrics {
  // A group that brings its advantages is only a part of what was compared.
  return rewards && !advantages ? { reward: mean(rewards), flatShare: Number(isFlat(rewards)) } : {};
}

/** One that is not finite is left out: JSON cannot hold it, and a checkpoint keeps its step's metrics. */
export function meanMetrics(reports: Metrics[]): Metrics {
  const names = [...new Set(reports.flatMap(Object.keys))];
  const means = names.map((name) => [name, mean(reports.flatMap((report) => report[name] ?? []))]);
  return Object.fromEntries(means.filter(([, value]) => Number.isFinite(value)));
}
