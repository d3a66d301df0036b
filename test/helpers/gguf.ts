import { execFile } from "node:child_process";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { cachePath } from "../../src/core/cache.ts";
import { ensurePython } from "../../src/engine/setup.ts";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const CONVERTER = fileURLToPath(new URL("gguf_convert.py", import.meta.url));
const run = promisify(execFile);

/** The path of the test model as a GGUF file, which is converted once and kept in the cache. */
export async function smallGguf(format: "Q8_0" | "BF16" | "F32" = "Q8_0"): Promise<string> {
  const file = cachePath("gguf", `SmolLM2-135M-Instruct-${format}.gguf`);
  if (existsSync(file)) return file;
  mkdirSync(cachePath("gguf"), { recursive: true });
  const python = await ensurePython(console.warn);
  // Only tests need `gguf`, so it stays out of the engine's environment, which has all that it imports.
  const packages = cachePath("gguf", "packages");
  await run(python, [
    "-m",
    "pip",
    "install",
    "--quiet",
    "--no-deps",
    "--upgrade",
    "--target",
    packages,
    "gguf<1",
  ]);
  const partial = `${file}.${process.pid}`;
  await run(python, [CONVERTER, MODEL, format, partial], { env: { ...process.env, PYTHONPATH: packages } });
  renameSync(partial, file);
  return file;
}
