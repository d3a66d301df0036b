/** A real llama-server. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { cachePath } from "../../src/core/cache.ts";
import { tailOf } from "../../src/engine/failures.ts";
import { freePort } from "./port.ts";

const CACHED = cachePath("llama.cpp", "bin", "llama-server");
export const LLAMA_SERVER = existsSync(CACHED) ? CACHED : "llama-server";

/** Serves a GGUF file on a free loopback port. The `url` ends in `/v1`. */
export async function startLlamaServer(
  file: string,
  flags: string,
): Promise<{ url: string; close(): Promise<void> }> {
  const port = await freePort();
  const args = ["-m", file, ...`--host 127.0.0.1 --port ${port} ${flags}`.split(" ")];
  const child = spawn(LLAMA_SERVER, args, { stdio: ["ignore", "ignore", "pipe"] });
  await once(child, "spawn");
  const [output, closed] = [tailOf(child.stderr), once(child, "close")];
  const origin = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${origin}/health`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`llama-server stopped:\n${output()}`);
    await sleep(50);
  }
  const close = async (): Promise<void> => {
    child.kill("SIGKILL");
    await closed;
  };
  return { url: `${origin}/v1`, close };
}
