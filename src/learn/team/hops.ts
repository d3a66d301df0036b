/** The rewards and groups of a program's calls. These are pure functions of what was played. */
import { grouped } from "../../core/lists.ts";
import type { Cohort, Sample } from "../online/cohorts.ts";

const HORIZON = 10;
const DISCOUNT = 0.99;

/** From a run's final reward to that of its call number `hop`, which counts from 0. */
export const HOP_REWARDS = {
  final: (reward) => reward,
  ramp: (reward, hop) => reward * Math.min(1, (hop + 1) / HORIZON),
  discount: (reward, hop) => reward * DISCOUNT ** Math.max(0, HORIZON - hop),
  binary: (reward) => Number(reward > 0.5),
  clip: (reward) => Math.max(-1, Math.min(1, reward)),
} satisfies Record<string, (reward: number, hop: number) => number>;

export type HopReward = keyof typeof HOP_REWARDS;

/** One run of a program: its final reward, and its calls in order. */
export interface Trail {
  reward: number;
  hops: { role: string; samples: Sample[] }[];
}

/**
 * Compares a role's first calls in the runs of one problem, then its second calls, and so on. Matching by
 * the role's own count keeps a group whole when another role took more hops in one run. The group is weighted
 * by its earliest hop, since differing weights would rank runs of equal reward.
 */
export function hopCohorts(runs: Trail[], transform: HopReward): Cohort[] {
  const calls = runs.flatMap(({ reward, hops }) => {
    const counts = new Map<string, number>();
    return hops.map(({ role, samples }, hop) => {
      counts.set(role, (counts.get(role) ?? 0) + 1);
      return { group: `${role}/${counts.get(role)}`, hop, reward, samples };
    });
  });
  return grouped(calls, ({ group }) => group).map((rivals) => {
    const hop = Math.min(...rivals.map((call) => call.hop));
    return rivals.map(({ reward, samples }) => ({ reward: HOP_REWARDS[transform](reward, hop), samples }));
  });
}

/** Plain GRPO: whole runs of one problem. */
export function runCohort(runs: Trail[]): Cohort {
  return runs.map(({ reward, hops }) => ({ reward, samples: hops.flatMap(({ samples }) => samples) }));
}
