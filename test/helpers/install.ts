import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import { cachePath } from "../../src/core/cache.ts";
import { digest } from "../../src/core/digest.ts";

/** A cache folder for each version of a recipe, filled once. Processes that come together take turns. */
export async function installed(
  name: string,
  recipe: string,
  install: (folder: string) => Promise<unknown>,
): Promise<string> {
  const folder = cachePath("peers", `${name}-${digest(recipe)}`);
  mkdirSync(folder, { recursive: true });
  const release = await lock(folder, { stale: 300_000, retries: { retries: 1800, factor: 1 } });
  try {
    if (!existsSync(join(folder, "done"))) {
      await install(folder);
      writeFileSync(join(folder, "done"), "");
    }
  } finally {
    await release();
  }
  return folder;
}
