/** One phase's checkpoints: `step-N` while it runs, and `final` once it has finished. */
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { z } from "zod";
import { InputError, messageOf } from "../../core/errors.ts";
import { flush, fullDisk } from "../../core/staging.ts";

const STATE = "trainer.json";
const FINAL = "final";
const PARTIAL = ".partial";
const STEP = /^step-\d+$/;

const State = z.object({
  fingerprint: z.string(),
  /** Optimiser steps taken. */
  step: z.number().int().nonnegative(),
  metrics: z.record(z.string(), z.number()),
  finished: z.boolean(),
});
export type State = z.infer<typeof State>;

export interface Checkpoint extends State {
  path: string;
}

export class Checkpoints {
  readonly folder: string;

  constructor(root: string, phase: string) {
    // Escaped, so that any name is one folder inside the root.
    this.folder = resolve(root, encodeURIComponent(phase).replace(/^\.|^$/, "%2E"));
  }

  async latest(): Promise<Checkpoint | undefined> {
    const name = (await this.#names()).at(-1);
    if (!name) return undefined;
    const path = join(this.folder, name);
    try {
      return { ...State.parse(JSON.parse(await readFile(join(path, STATE), "utf8"))), path };
    } catch (cause) {
      const fix = `Delete ${this.folder} to train this phase again.`;
      throw new InputError(`The checkpoint ${path} has a missing or damaged ${STATE}. ${fix}`, { cause });
    }
  }

  /** A checkpoint gets its name only when it is whole and on disk, and only then does the one before go. */
  async write(state: State, saveWeights: (path: string) => Promise<unknown>): Promise<Checkpoint> {
    const stage = join(this.folder, PARTIAL);
    const path = join(this.folder, state.finished ? FINAL : `step-${state.step}`);
    const earlier = await this.#names();
    const clearStage = (): Promise<void> => rm(stage, { recursive: true, force: true });
    await this.#onDisk(clearStage);
    try {
      await saveWeights(stage);
      await this.#onDisk(async () => {
        await writeFile(join(stage, STATE), `${JSON.stringify(state, null, 2)}\n`);
        for (const name of await readdir(stage)) await flush(join(stage, name));
        await rename(stage, path);
        for (const name of earlier) await rm(join(this.folder, name), { recursive: true, force: true });
      });
    } catch (error) {
      // The room is needed to record how the run ended.
      await clearStage().catch(() => {});
      throw fullDisk(error, this.folder) ?? error;
    }
    return { ...state, path };
  }

  /** Oldest first. */
  async #names(): Promise<string[]> {
    const names = await this.#onDisk(async () => {
      await mkdir(this.folder, { recursive: true });
      return readdir(this.folder);
    });
    const steps = names
      .filter((name) => STEP.test(name))
      .sort(new Intl.Collator("en", { numeric: true }).compare);
    return names.includes(FINAL) ? [...steps, FINAL] : steps;
  }

  async #onDisk<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (cause) {
      const message = `Cannot keep checkpoints in ${this.folder}: ${messageOf(cause)}. Use a writable folder.`;
      throw fullDisk(cause, this.folder) ?? new InputError(message, { cause });
    }
  }
}
