/**
 * A process lives while one of its sessions holds its advisory lock. PostgreSQL ends that session at once when
 * the process dies, and after a silence when it stalls or is cut off. No machine's clock is involved.
 */
import { randomInt } from "node:crypto";
import { sql } from "kysely";
import type { Client } from "pg";
import type { Db, Presence } from "../database.ts";

/** How long a process may be silent before it counts as gone. */
export const SILENCE_MS = 15_000;
const BEAT_MS = 1000;

export class LockPresence implements Presence {
  readonly self = String(randomInt(2 ** 32, 2 ** 48));
  readonly #db: Db;
  readonly #newClient: () => Client;
  #session: Client | undefined;
  #beating: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(db: Db, newClient: () => Client) {
    this.#db = db;
    this.#newClient = newClient;
  }

  /** From here on, a lost session is replaced as soon as the database answers again. */
  async start(): Promise<void> {
    await this.#beat();
    this.#timer = setInterval(() => {
      this.#beating ??= this.#beat()
        .catch(() => this.#drop())
        .finally(() => {
          this.#beating = undefined;
        });
    }, BEAT_MS).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#beating;
    await this.#drop();
  }

  async living(owners: string[]): Promise<Set<string>> {
    if (owners.every((owner) => owner === this.self)) return new Set(owners);
    const { rows } = await sql<{ key: number }>`select (classid::bigint << 32) | objid::bigint as key
      from pg_locks where locktype = 'advisory' and objsubid = 1 and granted`.execute(this.#db);
    const held = new Set([this.self, ...rows.map(({ key }) => String(key))]);
    return new Set(owners.filter((owner) => held.has(owner)));
  }

  async #beat(): Promise<void> {
    if (this.#session) return void (await this.#session.query("select 1"));
    // The next beat meets the same error.
    this.#session = this.#newClient().on("error", () => {});
    await this.#session.connect();
    // The lock is shared, since an earlier session that was cut off may still hold it.
    await this.#session.query(
      `set idle_session_timeout = ${SILENCE_MS}; select pg_advisory_lock_shared(${this.self})`,
    );
  }

  async #drop(): Promise<void> {
    const session = this.#session;
    this.#session = undefined;
    await session?.end();
  }
}
