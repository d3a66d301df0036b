/** SQLite's native module, which an install can leave missing, or built for another Node.js. */
import { createRequire } from "node:module";
import { dirname, sep } from "node:path";
import type Sqlite from "better-sqlite3";
import { Fault, messageOf } from "../core/errors.ts";

const require = createRequire(import.meta.url);

let loaded: typeof Sqlite | undefined;

/** The driver, once it has been seen to work. Otherwise a fault that gives the fix. */
export function sqlite(): typeof Sqlite {
  loaded ??= load();
  return loaded;
}

function load(): typeof Sqlite {
  const manifest = require.resolve("better-sqlite3/package.json");
  const [project] = dirname(manifest).split(`${sep}node_modules${sep}`);
  const { version } = require(manifest);
  const fault = (problem: string, cause?: unknown): Fault =>
    new Fault("store", `SQLite cannot load on Node.js ${process.version}: ${problem}`, {
      fatal: true,
      cause,
    });
  // That pair ends the process with a segmentation fault, so it must never be tried.
  if (Number.parseInt(version, 10) > 12 && Number.parseInt(process.versions.node, 10) < 22) {
    throw fault(
      `better-sqlite3 ${version} needs Node.js 22. Upgrade Node.js, or in ${project} run: npm install better-sqlite3@12`,
    );
  }
  try {
    const driver: typeof Sqlite = require("better-sqlite3");
    new driver(":memory:").close();
    return driver;
  } catch (cause) {
    throw fault(
      `${reasonOf(messageOf(cause))}. In ${project}, run: npm rebuild better-sqlite3 --ignore-scripts=false\n` +
        "Where no binary can be downloaded, that needs Python, make and a C++ compiler. " +
        "A fresh install on Node.js 22 or later needs none of them.",
      cause,
    );
  }
}

function reasonOf(message: string): string {
  if (message.includes("NODE_MODULE_VERSION")) return "its native module was built for another version";
  if (/Could not locate|Cannot find module/.test(message))
    return "its native module is missing, as it is when install scripts are off";
  return message.split("\n")[0] ?? "";
}
