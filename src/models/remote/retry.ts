import type { Response } from "./connection.ts";

/** Node's timers overflow above this. */
export const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;
const FIRST_DELAY_MS = 500;
const LONGEST_BACKOFF_MS = 8000;
const LONGEST_ADVISED_MS = 60_000;
/** This many calls that fail for good, while none succeeds, mean that the server is down. */
const CALLS_TO_GIVE_UP = 10;

/** How long to wait before retry number `retry`, counted from 0. Jitter keeps waiting calls out of step. */
export function retryDelay(retry: number, response?: Pick<Response, "header">): number {
  const advised = response && advisedDelay(response);
  if (advised !== undefined) return Math.min(advised * (1 + Math.random() / 4), LONGEST_ADVISED_MS);
  return Math.min(FIRST_DELAY_MS * 2 ** retry, LONGEST_BACKOFF_MS) * (1 - Math.random() / 4);
}

function advisedDelay({ header }: Pick<Response, "header">): number | undefined {
  const after = header("retry-after") || "none";
  const delay = Number.isNaN(Number(after)) ? Date.parse(after) - Date.now() : Number(after) * 1000;
  return [Number(header("retry-after-ms") || "none"), delay].find((ms) => ms >= 0);
}

/** Tells a server that is down from one that fails on some prompts. One success ends an outage. */
export class Health {
  successes = 0;
  #failures = 0;

  get down(): boolean {
    return this.#failures >= CALLS_TO_GIVE_UP;
  }

  succeeded(): void {
    this.successes++;
    this.#failures = 0;
  }

  /** Records a call that ran out of retries. `successesBefore` is `successes` as it was when the call began. */
  failed(successesBefore: number, unreachable: boolean): void {
    if (unreachable) this.#failures = CALLS_TO_GIVE_UP;
    else if (this.successes === successesBefore) this.#failures++;
  }
}
