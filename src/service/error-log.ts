import { LRUCache } from "lru-cache";
import { messageOf } from "../core/errors.ts";
import { asStoreFault } from "../store/workspace.ts";

const QUIET_MS = 30_000;

/** Says each error once in a while: with the database away, every chore meets the same one several times a second. */
export function errorLog(onStatus: (line: string) => void): (error: unknown) => void {
  const said = new LRUCache<string, true>({ max: 100, ttl: QUIET_MS });
  return (error) => {
    const message = messageOf(asStoreFault(error));
    if (said.has(message)) return;
    said.set(message, true);
    onStatus(`error: ${message}`);
  };
}
