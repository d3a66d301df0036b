/** The library's ways to run a team: over a dataset, or on one question. */

import { digest as digestOf } from "../core/digest.ts";
import type { Episode } from "../core/episode.ts";
import { InputError } from "../core/errors.ts";
import { parseSettings } from "../core/fields.ts";
import type { Example, Task } from "../core/types.ts";
import { type Dataset, datasetOf, hasSplit } from "../data/dataset.ts";
import { Workspace } from "../store/workspace.ts";
import { readPolicy } from "../teams/debate/learned/file.ts";
import { learnedDebate } from "../teams/debate/learned/policy.ts";
import { usesHeldOutScorer } from "./control/calibration.ts";
import { checkControl, runControlled } from "./control/controlled.ts";
import type { ControlReport } from "./control/outcome.ts";
import { openData, scorable } from "./data.ts";
import { errorOf } from "./episode.ts";
import { Job } from "./job.ts";
import { checkOutFile } from "./output.ts";
import { writeResults } from "./results.ts";
import { inWorkspace, settingsFor } from "./resume.ts";
import { type Parts, Rig } from "./rig.ts";
import { type RunOptions, runFields, runSchema, type Settings } from "./settings.ts";
import type { Summary } from "./summary.ts";
import { survey } from "./survey.ts";

export interface Answer {
  runId: string;
  /** The answer that the reply states, or null if it states none. */
  answer: string | null;
  reply: string;
  deferred: boolean;
  /** How the team got there. */
  episode: Episode;
  control?: ControlReport;
}

/** Runs a team over `options.data`, or over `parts.examples`. */
export async function run(
  options: RunOptions,
  parts: Parts & { examples?: Example[] } = {},
): Promise<Summary> {
  const settings = parseSettings(runSchema, await settingsFor("run", runFields, options, parts.resume));
  return Rig.use(settings, parts, async (rig) => {
    const { examples } = parts;
    const given = examples && scorable(rig, datasetOf("The data", examples.slice(0, settings.limit)));
    const dataset = given ?? (await openData(rig));
    return play(rig, "run", dataset, parts.resume);
  });
}

/**
 * Puts one question to a team. A fault is thrown, since there is no other task to go on with. The questions
 * of one workspace that have a `budget` are one stream.
 */
export async function ask(
  question: string | (Partial<Task> & { question: string }),
  options: RunOptions,
  parts: Parts = {},
): Promise<Answer> {
  const settings = parseSettings(runSchema, { ...options, stream: options.budget !== undefined });
  const given = typeof question === "string" ? { question } : question;
  if (!given.question.trim())
    throw new InputError('The question is empty. Try: confer ask "What is 17 times 3?"');
  const kind = settings.kind ?? ("choices" in given && given.choices ? "choice" : "text");
  const dataset = datasetOf("The question", [{ task: { id: "question", kind, ...given } }]);
  let episode: Episode | undefined;
  const onEvent: Parts["onEvent"] = (event) => {
    if (event.type === "episode") episode = event.episode;
    parts.onEvent?.(event);
  };
  const { runId, control } = await Rig.use(settings, { ...parts, onEvent }, (rig) =>
    play(rig, "ask", dataset),
  );
  if (!episode?.outcome) throw errorOf(episode?.error, episode?.error?.message ?? "The team gave no answer.");
  return {
    runId,
    answer: episode.pred,
    reply: episode.outcome.reply,
    deferred: Boolean(episode.expert),
    episode,
    control,
  };
}

/** A run's id wins over a name. Of divided data, the test split is never the one that sets a threshold. */
async function openCalibration(rig: Rig): Promise<Dataset | string | undefined> {
  const { calibration: data, policy, adapter } = rig.settings;
  if (!data) return undefined;
  if (Workspace.exists(rig.settings) && (await inWorkspace(rig.settings, ({ runs }) => runs.has(data))))
    return data;
  if (await hasSplit(data, "validation")) return openData(rig, { data, split: "validation" });
  const split = (await hasSplit(data, "train")) ? "train" : undefined;
  if (split ? policy || adapter : data === rig.settings.data) {
    const fault = split ? "its training split, which this team may have learnt" : "the very tasks to be run";
    throw new InputError(`--calibration ${data} would use ${fault}. Name a file of held-out tasks.`);
  }
  return openData(rig, { data, split });
}

/** Answers to held-out tasks are no lessons: they would give away their neighbours' keys. */
async function isHeldOut({ data, split = "test" }: Settings): Promise<boolean> {
  return Boolean(data && !["train", "human"].includes(split) && (await hasSplit(data, "train")));
}

async function play(rig: Rig, command: string, dataset: Dataset, resume?: string): Promise<Summary> {
  const { settings } = rig;
  const { out, data } = settings;
  for (const input of [data, settings.policy, settings.calibration]) if (out) await checkOutFile(out, input);
  if (settings.policy && rig.hasOwnTeam)
    throw new InputError("A policy decides for the debate, not for a team of your own.");
  const policy = settings.policy ? await readPolicy(settings.policy) : undefined;
  const { needsModel, digest } = await survey(rig, dataset, { modelsDecide: !policy, policy });
  const expert = await rig.expert();
  checkControl(settings, expert !== undefined);
  const calibration = await openCalibration(rig);
  const models = needsModel || typeof calibration === "object" ? await rig.models() : [];
  const scorer = usesHeldOutScorer(settings) ? policy?.heldOut.scorer : undefined;
  const team = rig.team(models, policy && learnedDebate(policy, scorer));
  return Job.use(rig, { command, resume, digest: digestOf(digest, policy) }, async (job) => {
    const { lessons: mode, lessonCount: count } = settings;
    const { createdAt } = await job.workspace.runs.get(job.id);
    const upTo = await job.workspace.lessons.latestId(createdAt);
    const readOnly = await isHeldOut(settings);
    const lessons = { mode, count, upTo, readOnly, source: job.id, simulated: expert?.simulated };
    const streamName = command === "ask" ? command : undefined;
    const summary = await runControlled(job, {
      team,
      dataset,
      lessons,
      expert,
      policy,
      calibration,
      streamName,
    });
    if (out) await writeResults(out, job.workspace.journal.episodes(job.id));
    return summary;
  });
}
