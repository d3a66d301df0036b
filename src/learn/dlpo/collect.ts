/** Writes training files: from fresh debates on a dataset, from a finished run, or from HILA's raw groups. */

import type { Episode } from "../../core/episode.ts";
import { InputError } from "../../core/errors.ts";
import { parseSettings } from "../../core/fields.ts";
import { allOf } from "../../core/lists.ts";
import { openTrainingData } from "../../run/data.ts";
import { capOf } from "../../run/desk.ts";
import { Job } from "../../run/job.ts";
import { checkOutFile, writeRows } from "../../run/output.ts";
import { inWorkspace, settingsFor } from "../../run/resume.ts";
import { type Parts, Rig } from "../../run/rig.ts";
import { survey } from "../../run/survey.ts";
import { type CollectOptions, type CollectSettings, collectFields, collectSchema } from "../settings.ts";
import { type Advice, Collector, groupsFrom, lessonsFrom, requireDrafts } from "./experience.ts";
import { holdsRawGroups, scoreRawGroups } from "./raw-groups.ts";
import { groupRow, pairRow } from "./rows.ts";

export interface Collected {
  runId?: string;
  groups: number;
  pairs: number;
  /** Tasks that gave nothing because of a fault. */
  failed: number;
}

export async function collect(options: CollectOptions, parts: Parts = {}): Promise<Collected> {
  const given = await settingsFor("collect", collectFields, options, parts.resume);
  const settings = parseSettings(collectSchema, { ...(await promptSettings(options)), ...given });
  const { data, run, groups, pairs } = settings;
  if (!groups && !pairs) throw new InputError("Say what to write, with --groups FILE, --pairs FILE or both.");
  if (groups === pairs) throw new InputError("--groups and --pairs name one file. Give each its own.");
  if (groups) await checkOutFile(groups, data, "--groups");
  if (pairs) await checkOutFile(pairs, data, "--pairs");
  return Rig.use(settings, parts, async (rig) => {
    if (run) return fromRun(rig, settings, run);
    return data && (await holdsRawGroups(data))
      ? fromRaw(rig, settings, data)
      : fromData(rig, settings, parts.resume);
  });
}

/** A run's rows must have the prompts that its team saw. */
async function promptSettings({ run, ...place }: CollectOptions): Promise<object> {
  if (!run) return {};
  const { settings } = await inWorkspace(place, ({ runs }) => runs.get(run.split(".")[0] ?? run));
  return { prompts: settings.prompts, firstAgent: settings.firstAgent };
}

async function fromData(rig: Rig, settings: CollectSettings, resume: string | undefined): Promise<Collected> {
  if (settings.groups && (settings.team !== "debate" || settings.rounds < 2)) {
    throw new InputError("--groups are a debate's decisions. Use --team debate, with --rounds of 2 or more.");
  }
  if (rig.cast) {
    throw new InputError(
      `Collecting is for a debate, and --team ${settings.team} is none. Train it with \`confer train team\` or \`confer train design\`.`,
    );
  }
  const dataset = await openTrainingData(rig);
  const { keyed, digest } = await survey(rig, dataset);
  if (!keyed && settings.groups) {
    throw new InputError(
      `${dataset.name} has no answers, which rewards need. Add that column, or map it with --columns.`,
    );
  }
  const examples = await allOf(dataset.examples());
  const expert = await rig.expert();
  if (!expert && settings.pairs)
    throw new InputError("--pairs are an expert's answers. Name one with --expert.");
  const models = await rig.models();
  return Job.use(rig, { command: "collect", resume, digest }, async (job) => {
    const desk = expert && (await job.desk(expert, capOf(settings.budget, examples.length)));
    const collector = new Collector(job, settings, examples, desk);
    const { episodes } = await collector.collect("debates", models, [...examples.keys()]);
    return { runId: job.id, ...(await write(rig, settings, episodes, collector.advice)) };
  });
}

/** A run carried out only the actions that were chosen, so its groups hold CREATE only where it was. */
async function fromRun(rig: Rig, settings: CollectSettings, runId: string): Promise<Collected> {
  const episodes = await inWorkspace(settings, ({ journal }) => allOf(journal.episodes(runId)));
  if (!episodes.length)
    throw new InputError(`Run ${runId} has no episodes. Name one made by \`confer run\`.`);
  requireDrafts(runId, episodes);
  const advice = new Map<string, Advice>();
  for (const { task, expert } of episodes) {
    if (expert?.reply.kind !== "answered") continue;
    const { text } = expert.reply;
    advice.set(task.id, { task, text, answer: rig.grader.read(text, task), correct: expert.correct });
  }
  return write(rig, settings, episodes, advice);
}

async function fromRaw(rig: Rig, settings: CollectSettings, path: string): Promise<Collected> {
  if (!settings.groups || settings.pairs)
    throw new InputError(`${path} holds raw groups, which give only --groups.`);
  const rows = await scoreRawGroups(path, rig.grader, settings);
  await writeRows(settings.groups, rows);
  return { groups: rows.length, pairs: 0, failed: 0 };
}

async function write(
  rig: Rig,
  settings: CollectSettings,
  episodes: Episode[],
  advice: Map<string, Advice>,
): Promise<Collected> {
  const wording = { templates: rig.templates, firstAgent: settings.firstAgent };
  const golds = new Map(episodes.map(({ task, gold }) => [task.id, gold]));
  const groups = settings.groups ? groupsFrom(episodes, advice, settings) : [];
  const lessons = settings.pairs ? lessonsFrom(advice) : [];
  const groupRows = groups.map((group) => groupRow(group, golds.get(group.task.id), wording, settings));
  if (settings.groups) await writeRows(settings.groups, groupRows);
  if (settings.pairs)
    await writeRows(
      settings.pairs,
      lessons.map((lesson) => pairRow(lesson, wording)),
    );
  return {
    groups: groups.length,
    pairs: lessons.length,
    failed: episodes.filter(({ error }) => error).length,
  };
}
