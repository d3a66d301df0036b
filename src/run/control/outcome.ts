/** What came of a run's control. */
import { type Episode, firstNeed } from "../../core/episode.ts";
import type { Control } from "./control.ts";

export interface ControlReport {
  /** The team asked when its need was above this and the budget allowed. */
  threshold: number;
  /** The rolling cap's span in tasks, for a stream. */
  window?: number;
  guarantee?: {
    maxError: number;
    calibrationTasks: number;
    /** False when the budget refused questions that the guarantee needs. */
    holds: boolean;
    /** The share of this run's answers for which the team asked nobody. */
    shareAlone: number;
    /** The error among those of them that have a key. */
    errorAlone: number | null;
  };
  notes: string[];
}

export async function reportOf(
  { threshold, guarantee, notes }: Control,
  episodes: AsyncIterable<Episode>,
): Promise<ControlReport> {
  if (!guarantee) return { threshold, notes };
  const count = { answered: 0, alone: 0, graded: 0, wrong: 0, refused: 0, declined: 0 };
  for await (const episode of episodes) {
    const need = firstNeed(episode);
    if (need === undefined) continue;
    count.answered++;
    if (episode.expert?.reply.kind === "declined") count.declined++;
    if (episode.expert) continue;
    count.alone++;
    if (need > guarantee.threshold) count.refused++;
    if (episode.verdict) count.graded++;
    if (episode.verdict?.correct === false) count.wrong++;
  }
  const warnings = [
    count.refused > 0 &&
      `The budget overrides the guarantee: it refused ${count.refused} of the questions that --max-error needs.`,
    count.declined > 0 &&
      `The expert declined ${count.declined} of the questions. The guarantee does not cover the answers given instead.`,
  ];
  return {
    threshold,
    guarantee: {
      maxError: guarantee.maxError,
      calibrationTasks: guarantee.calibrationTasks,
      holds: !count.refused,
      shareAlone: count.alone / Math.max(1, count.answered),
      errorAlone: count.graded ? count.wrong / count.graded : null,
    },
    notes: [...notes, ...warnings.filter((warning) => warning !== false)],
  };
}
