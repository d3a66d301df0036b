/** AT-GRPO's rewards and groups, and its baselines'. These are pure functions of what was played. */
import { grouped } from "../../core/lists.ts";
import type { Move } from "../../core/play.ts";
import { mean } from "../../core/stats.ts";
import type { Cohort, Sample } from "../online/cohorts.ts";

/** One episode's moves, and the way from a move to what its model sampled. */
export interface Played {
  moves: Move[];
  correct: boolean;
  samples(move: Move): Sample[];
}

/**
 * α × team + local + process. Several moves that are judged as one have the last one's team reward, or else
 * `outcome`, and the mean of the other parts: a sum would pay a team for taking longer.
 */
export function rewardOf(moves: Move[], alpha: number, outcome?: number): number {
  const own = moves.map(({ reward }) => (reward ? reward.local + reward.process : 0));
  return alpha * (outcome ?? moves.at(-1)?.reward?.team ?? 0) + mean(own);
}

/** Ties go to the first. */
export function bestOf(lines: Move[][], alpha: number): number {
  const rewards = lines.map((moves) => rewardOf(moves, alpha));
  return rewards.indexOf(Math.max(...rewards));
}

/** AT-GRPO: one role's replies to one observation, in one problem and turn. */
export function moveCohorts(played: Played, alpha: number): Cohort[] {
  return cohortsBy(played, alpha, ({ turn, role, phase, repeat }) =>
    JSON.stringify([turn, role, phase, repeat]),
  );
}

/** MAGRPO: the whole team's turns from one state. */
export function turnCohorts(played: Played, alpha: number): Cohort[] {
  return cohortsBy(played, alpha, ({ turn }) => turn);
}

/** Plain GRPO: whole episodes of one problem. */
export function episodeCohort(episodes: Played[], alpha: number): Cohort {
  return episodes.map(({ moves, correct, samples }) => ({
    reward: rewardOf(moves, alpha, Number(correct)),
    samples: moves.flatMap(samples),
  }));
}

function cohortsBy({ moves, samples }: Played, alpha: number, key: (move: Move) => unknown): Cohort[] {
  return grouped(moves, key).map((rivals) =>
    grouped(rivals, ({ branch }) => branch).map((line) => ({
      reward: rewardOf(line, alpha),
      samples: line.flatMap(samples),
    })),
  );
}
