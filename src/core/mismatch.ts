import { mean } from "./stats.ts";

/** How far two programs differ on the same tokens: the mean absolute difference of their log-probabilities. */
export function mismatchOf(a: readonly number[], b: readonly number[]): number {
  return mean(a.map((logprob, index) => Math.abs(logprob - (b[index] as number))));
}
