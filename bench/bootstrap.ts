import { pick, seededRandom } from "../src/core/random.ts";

/**
 * A 95% percentile bootstrap interval for a statistic of the items. It is paired when the statistic is a
 * difference between two strategies, since both meet each resample. Null when the statistic is undefined
 * on more than one resample in forty, which could hide a whole tail.
 */
export function bootstrapInterval<T>(
  items: readonly T[],
  statistic: (resample: T[]) => number | null,
  { seed = 0, resamples = 1000 }: { seed?: number; resamples?: number } = {},
): [number, number] | null {
  if (!items.length) return null;
  const random = seededRandom(seed, "bootstrap");
  const values = Array.from({ length: resamples }, () => statistic(items.map(() => pick(items, random))))
    .filter((value) => value !== null)
    .sort((a, b) => a - b);
  const tail = Math.floor(values.length / 40);
  const [low, high] = [values[tail], values.at(-1 - tail)];
  return low === undefined || high === undefined || values.length < resamples * 0.975 ? null : [low, high];
}
