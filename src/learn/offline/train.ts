/** Training on a file: supervised pairs, or groups that already have their rewards. */
import { z } from "zod";
import { InputError } from "../../core/errors.ts";
import { parseSettings } from "../../core/fields.ts";
import { Job } from "../../run/job.ts";
import { settingsFor } from "../../run/resume.ts";
import { type Parts, Rig } from "../../run/rig.ts";
import { modelFields, rankFields, runSchema, workspaceFields } from "../../run/settings.ts";
import { isFlat } from "../losses/advantages.ts";
import { loadLoss } from "../losses/custom.ts";
import type { Loss } from "../losses/loss.ts";
import { groupLoss, pairLoss } from "../losses/objectives.ts";
import { type OfflineOptions, offlineSchema, USUAL_LR } from "../settings.ts";
import { epochBatches, groupTerms, pairTerms } from "../trainer/batches.ts";
import type { FitResult } from "../trainer/trainer.ts";
import { trainee, withTrainer } from "../training.ts";
import { encodeGroups } from "./encode.ts";
import { readGroups, readPairs } from "./files.ts";

export interface OfflineResult extends Omit<FitResult, "path"> {
  runId: string;
  /** The folder of the trained weights. */
  out: string;
  /** Pairs or groups. */
  examples: number;
  /** How many of them were shortened to fit the token limits. */
  cut: number;
  flatGroups: number;
}

const { device, precision } = modelFields;
/** Where the work is done and kept. The other settings of a run do not apply. */
const placement = z.object({ device, precision, ...rankFields, ...workspaceFields });

const KINDS = {
  sft: {
    read: async (path: string) =>
      (await readPairs(path)).map(({ messages, completion }) => ({ messages, completions: [completion] })),
    loss: pairLoss,
    terms: pairTerms,
    lr: USUAL_LR.pairs,
  },
  grpo: { read: readGroups, loss: groupLoss, terms: groupTerms, lr: USUAL_LR.groups },
};

/** Trains on the file `options.data`, which is checked whole before the model loads. */
export async function trainOffline(
  kind: "sft" | "grpo",
  options: OfflineOptions,
  parts: Pick<Parts, "resume" | "signal" | "onEvent"> & { loss?: Loss } = {},
): Promise<OfflineResult> {
  const command = `train ${kind}`;
  const method = KINDS[kind];
  const settings = parseSettings(
    offlineSchema,
    await settingsFor(command, offlineSchema.shape, options, parts.resume),
  );
  const { data, lr = method.lr } = settings;
  if (!data) throw new InputError(`Name the file to train on, as in: confer ${command} FILE --model MODEL`);
  const texts = await method.read(data);
  const loss = parts.loss ?? (settings.loss ? await loadLoss(settings.loss) : method.loss(settings));
  const spec = await trainee(settings);
  return Rig.use(runSchema.parse(placement.parse(settings)), parts, (rig) =>
    Job.use(rig, { command, resume: parts.resume, settings }, (job) =>
      withTrainer(job, spec, settings, async (trainer, engine) => {
        const { groups, cut } = await encodeGroups(engine, texts, settings, rig.signal);
        const batches = epochBatches(groups, settings).map((batch) => method.terms(batch, loss));
        const { path: _checkpoint, ...fit } = await trainer.fit(
          kind,
          batches,
          { ...settings, lr },
          rig.signal,
        );
        const flatGroups = groups.filter(({ rewards }) => rewards && isFlat(rewards)).length;
        return { ...fit, examples: groups.length, cut, flatGroups };
      }),
    ),
  );
}
