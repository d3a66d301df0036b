/** MetaAgent-X's rewards, groups and stages. These are pure functions of what was played. */
import type { Episode } from "../../core/episode.ts";
import { mean } from "../../core/stats.ts";
import type { Usage } from "../../core/types.ts";
import { costsOf, episodeCost } from "../../run/summary.ts";
import type { Cohort, Sample } from "../online/cohorts.ts";
import type { Material } from "../online/updates.ts";
import type { DesignTrainingSettings as Settings } from "./settings.ts";

/** One of a task's M designs, with its N executions. */
export interface Trial {
  /** The designer's reply. */
  samples: Sample[];
  executions: { reward: number; samples: Sample[] }[];
}

type Rewarded = Pick<Episode, "verdict" | "outcome" | "expert" | "usage">;

/**
 * Correctness, plus the format terms, less the costs, among which are the tokens of `designing`. An expert is
 * asked for no format, so an expert's final answer earns both terms.
 */
export function executionReward(
  episode: Rewarded,
  designing: Usage,
  settings: Pick<Settings, "formatReward" | "deliveryReward" | "deferCost" | "tokenCost">,
): number {
  const { verdict, outcome, expert } = episode;
  const usage = {
    input: episode.usage.input + designing.input,
    output: episode.usage.output + designing.output,
  };
  const byExpert = expert?.reply.kind === "answered" && expert.reply.text === outcome?.reply;
  const { answer = false, delivery = false } = outcome?.workflow?.format ?? {};
  return (
    (verdict?.passed ?? Number(verdict?.correct ?? false)) +
    settings.formatReward * Number(byExpert || answer) +
    settings.deliveryReward * Number(byExpert || delivery) -
    episodeCost({ outcome, expert, usage }, costsOf(settings))
  );
}

/** One row for each design, rewarded with the mean of its executions. */
function designerCohort(trials: Trial[]): Cohort {
  return trials.map(({ samples, executions }) => ({
    samples,
    reward: mean(executions.map(({ reward }) => reward)),
  }));
}

/** One row for each call, with its execution's reward, so an execution with more calls weighs more. */
function executorCohorts(trials: Trial[], groupBy: Settings["groupBy"]): Cohort[] {
  const byDesign = trials.map(({ executions }) =>
    executions.flatMap(({ reward, samples }) => samples.map((sample) => ({ reward, samples: [sample] }))),
  );
  return (groupBy === "design" ? byDesign : [byDesign.flat()]).filter((cohort) => cohort.length);
}

/** What a step, counted from 1, trains on: `tasks` has each task's trials. The executors have the first stage. */
export function materialsOf(
  step: number,
  tasks: Trial[][],
  settings: Pick<Settings, "schedule" | "stageSteps" | "groupBy" | "lr" | "idleLr" | "designerEntropy">,
): Material[] {
  const { schedule, stageSteps, groupBy, lr, idleLr, designerEntropy: entropyBonus } = settings;
  const exploring = entropyBonus === undefined ? undefined : { entropyBonus, exploreBelow: Infinity };
  const designer = { cohorts: tasks.map(designerCohort), exploring };
  const executor = { cohorts: tasks.flatMap((trials) => executorCohorts(trials, groupBy)) };
  const designing = Math.floor((step - 1) / stageSteps) % 2 === 1;
  switch (schedule) {
    case "swap":
      return [
        { ...designer, lr: designing ? lr : idleLr },
        { ...executor, lr: designing ? idleLr : lr },
      ];
    case "mask":
    case "best-response":
      return [designing ? designer : executor];
    case "together":
      return [designer, executor];
    case "designer":
      return [designer];
    case "executor":
      return [executor];
  }
}
