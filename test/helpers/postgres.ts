import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { afterAll, beforeAll, vi } from "vitest";
import { lacking } from "./needs.ts";

export const PASSWORD = "pa55word-of-the-store";

const DEBIAN = "/usr/lib/postgresql";
const BIN = [
  ...(process.env.PATH ?? "").split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).sort().reverse() : []).map((one) => join(DEBIAN, one, "bin")),
].find((folder) => ["initdb", "postgres"].every((program) => existsSync(join(folder, program))));

/** PostgreSQL refuses to run as root. */
const NOBODY = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

export const lackingPostgres = () => lacking("PostgreSQL's initdb and postgres", BIN !== undefined);

/** A real server for the tests of the enclosing suite. It listens only on a socket in its own folder. */
export function postgresServer() {
  let folder = "";
  let server: ChildProcess | undefined;
  let schemas = 0;
  const url = () => `postgres://confer:${PASSWORD}@/postgres?host=${folder}`;

  async function query(text: string, database = url()) {
    const client = new pg.Client(database);
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }

  async function start() {
    const flags = ["-D", "data", "-k", folder, "-h", "", "-F"];
    server = spawn(join(BIN, "postgres"), flags, { ...NOBODY, cwd: folder, stdio: "ignore" });
    await vi.waitFor(() => query("select 1"), { timeout: 120_000, interval: 50 });
  }

  /** SIGQUIT is its immediate shutdown: like a crash, it needs recovery afterwards. */
  async function crash() {
    if (server?.kill("SIGQUIT")) await once(server, "exit");
    server = undefined;
  }

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "confer-pg-"));
    if (NOBODY) chownSync(folder, NOBODY.uid, NOBODY.gid);
    writeFileSync(join(folder, "password"), PASSWORD);
    const flags = "-D data -U confer -A password --pwfile password -E UTF8 --locale C --no-sync".split(" ");
    const init = (...more: string[]) =>
      promisify(execFile)(join(BIN, "initdb"), [...flags, ...more], { ...NOBODY, cwd: folder });
    // Where the build can, text sorts as in English, unlike SQLite's.
    await init("--locale-provider=icu", "--icu-locale=en").catch(() => init());
    await start();
  });
  afterAll(async () => {
    await crash();
    await rm(folder, { recursive: true, force: true });
  });

  /** The URL of an empty schema, which is quicker to make than a database. */
  async function fresh() {
    const name = `test_${schemas++}`;
    await query(`create schema ${name}`);
    return `${url()}&options=-csearch_path%3D${name}`;
  }
  return { fresh, query, start, crash };
}
