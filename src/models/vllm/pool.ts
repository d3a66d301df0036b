/** Servers that all hold each policy's present version. Any of them can take a call that another fails. */
import { setTimeout as sleep } from "node:timers/promises";
import { Fault, messageOf } from "../../core/errors.ts";
import type { Sampled } from "../../engine/protocol.ts";
import { parseAddress } from "../remote/address.ts";
import { Connection } from "../remote/connection.ts";
import { LONGEST_TIMEOUT_MS, retryDelay } from "../remote/retry.ts";
import { route, Traffic } from "./affinity.ts";
import { Setback, type TokenRequest, type Version, VllmServer } from "./server.ts";

export interface PoolOptions {
  urls: string[];
  apiKey?: string;
  timeoutMs: number;
  retries: number;
  signal: AbortSignal;
  onStatus(line: string): void;
}

interface Member {
  server: VllmServer;
  traffic: Traffic;
  /** Since it last answered a call. */
  failures: number;
  /** It takes no calls until it has been greeted again. */
  aside?: { why: string; until: number; greeting?: Promise<void> };
}

export class VllmPool {
  readonly #members: Member[];
  readonly #options: PoolOptions;
  /** By policy. */
  readonly #versions = new Map<string, Version>();

  private constructor(options: PoolOptions) {
    const { urls, apiKey, timeoutMs, signal } = options;
    this.#options = options;
    this.#members = urls.map((url) => {
      const connection = new Connection(parseAddress(url, apiKey));
      const server = new VllmServer(connection, Math.min(timeoutMs, LONGEST_TIMEOUT_MS), signal);
      return { server, traffic: new Traffic(), failures: 0 };
    });
  }

  /** Every server must answer now, or a mistyped URL would pass for an outage. */
  static async connect(options: PoolOptions): Promise<VllmPool> {
    const pool = new VllmPool(options);
    try {
      await Promise.all(pool.#members.map(({ server }) => server.greet()));
      return pool;
    } catch (error) {
      await pool.close();
      throw error;
    }
  }

  /** The most tokens in a prompt and its reply that every server takes. */
  get window(): number {
    return Math.min(...this.#members.map(({ server }) => server.window));
  }

  /** Replaces the policy's version. Gives the mismatch of each server that holds it now, which one must. */
  async serve(version: Version): Promise<number[]> {
    this.#versions.set(version.policy, version);
    const results = await Promise.all(
      this.#working().map((member) => this.#attempt(member, (server) => server.hold(version))),
    );
    const mismatches = results.filter((result) => typeof result === "number");
    if (mismatches.length) return mismatches;
    const { signal } = this.#options;
    return [
      await this.#persist(
        signal,
        ([first]) => first as Member,
        (server) => server.hold(version),
      ),
    ];
  }

  sample(policy: string, request: TokenRequest, signal: AbortSignal): Promise<Sampled> {
    const version = (): Version => this.#versions.get(policy) as Version;
    return this.#persist(
      signal,
      (members) => route(members, version().name, request.prompt),
      async (server) => {
        await server.hold(version());
        return server.sample(version().name, request, signal);
      },
    );
  }

  /** Takes this run's adapters off the servers. */
  async close(): Promise<void> {
    await Promise.all(
      this.#members.map(async ({ server, aside }) => {
        if (!aside) for (const policy of this.#versions.keys()) await server.unload(policy);
        await server.close();
      }),
    );
  }

  /** Going to another server costs no wait, and no retry. */
  async #persist<T>(
    signal: AbortSignal,
    pick: (members: Member[]) => Member,
    work: (server: VllmServer) => Promise<T>,
  ): Promise<T> {
    const tried = new Set<Member>();
    let [retry, timeouts, why] = [0, 0, ""];
    for (;;) {
      const untried = this.#working().filter((member) => !tried.has(member));
      if (untried.length) {
        const member = pick(untried);
        const result = await this.#attempt(member, work);
        if (!(result instanceof Setback)) return result;
        tried.add(member);
        timeouts += Number(result.timedOut);
        why = result.message;
        continue;
      }
      // A timeout has already cost minutes, so the whole pool earns one more try at most.
      if (retry >= this.#options.retries || timeouts > this.#members.length) throw this.#outage(why);
      await sleep(retryDelay(retry++), undefined, { signal }).catch(() => signal.throwIfAborted());
      if (!this.#working().length) await Promise.all(this.#members.map((member) => this.#greet(member)));
      tried.clear();
    }
  }

  async #attempt<T>(member: Member, work: (server: VllmServer) => Promise<T>): Promise<T | Setback> {
    member.traffic.busy++;
    try {
      const result = await work(member.server);
      if (member.failures && !member.aside) {
        member.failures = 0;
        this.#options.onStatus(member.server.about("is working again."));
      }
      return result;
    } catch (error) {
      if (!(error instanceof Setback)) throw error;
      if (!member.aside) this.#setAside(member, error);
      return error;
    } finally {
      member.traffic.busy--;
    }
  }

  #setAside(member: Member, { message: why, timedOut }: Setback): void {
    if (!member.failures) this.#options.onStatus(`${why}; it is set aside until it answers.`);
    // One that hangs may still list its models, and would hold up the calls that it was given each time.
    const rest = timedOut ? this.#options.timeoutMs * 2 ** member.failures : retryDelay(member.failures);
    member.failures++;
    member.aside = { why, until: Date.now() + rest };
  }

  /** Those that take calls. The others are greeted when they have rested, and no call waits for that. */
  #working(): Member[] {
    for (const member of this.#members)
      if (member.aside && member.aside.until <= Date.now()) this.#greet(member);
    return this.#members.filter(({ aside }) => !aside);
  }

  /** Never rejects. */
  async #greet(member: Member): Promise<void> {
    const { aside, server, traffic } = member;
    if (!aside) return;
    aside.greeting ??= server.greet().then(
      () => {
        traffic.seen.clear();
        member.aside = undefined;
      },
      (error: unknown) => this.#setAside(member, new Setback(messageOf(error))),
    );
    await aside.greeting;
  }

  #outage(latest: string): Fault {
    const why = (latest || this.#members[0]?.aside?.why)?.replace(/\.$/, "");
    const fix = "Bring one back and use --resume, or raise --retries to wait longer.";
    return new Fault("model", `No rollout server is getting calls through. ${why}. ${fix}`, { fatal: true });
  }
}
