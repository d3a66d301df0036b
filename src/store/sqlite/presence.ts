/** SQLite is for one machine, so the system itself can say whether a process lives. */
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import type { Presence } from "../database.ts";

/** This process's open workspaces. One that closed on a full disk could not give up its run, and owns it no more. */
const open = new Set<string>();

export function localPresence(): Presence & { stop(): void } {
  const own = `${hostname()}:${process.pid}:${startOf(process.pid)}:`;
  const self = own + randomUUID();
  const lives = (owner: string): boolean => (owner.startsWith(own) ? open.has(owner) : isRunning(owner));
  open.add(self);
  return {
    self,
    living: async (owners) => new Set(owners.filter(lives)),
    stop: () => void open.delete(self),
  };
}

/** A process on another host cannot be seen, and counts as gone. */
function isRunning(owner: string): boolean {
  const [host, pid, start] = owner.split(":");
  if (host !== hostname()) return false;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EPERM") return false;
  }
  return startOf(Number(pid)) === start;
}

/** Tells a process from a later one with its pid, and from its own corpse. Empty without /proc. */
function startOf(pid: number): string {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? "dead" : (fields[19] ?? "");
  } catch {
    return "";
  }
}
