import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, rmSync } from "node:fs";
import { expect, onTestFinished, vi } from "vitest";
import { inProject } from "../helpers/cli.ts";
import { tempFolder } from "../helpers/files.ts";
import { lacking } from "../helpers/needs.ts";

export const patiently = { timeout: 120_000, interval: 20 };

/** For the `program` of `confer`: the built command, started by another program. */
export const under = (...starter: string[]) => [...starter, process.execPath, inProject("dist/cli/main.js")];

function processes() {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat=,args="]).toString().trim().split("\n");
  return lines.map((line) => {
    const [pid, parent, state, ...args] = line.trim().split(/\s+/);
    return { pid: Number(pid), parent: Number(parent), zombie: state.startsWith("Z"), args: args.join(" ") };
  });
}

/** Everything that a process has started, once one of them matches. */
export function family(pid: number, member: RegExp) {
  return vi.waitFor(() => {
    const all = processes();
    const below = (parent) =>
      all.flatMap((each) => (each.parent === parent ? [each, ...below(each.pid)] : []));
    const found = below(pid);
    expect(found.map(({ args }) => args)).toContainEqual(expect.stringMatching(member));
    return found;
  }, patiently);
}

/** An orphan may linger as a zombie where nothing reaps it. */
export function allEnded(members: { pid: number }[]) {
  const pids = new Set(members.map(({ pid }) => pid));
  return vi.waitFor(() => {
    expect(processes().filter(({ pid, zombie }) => pids.has(pid) && !zombie)).toEqual([]);
  }, patiently);
}

/** Bubblewrap's arguments for a real file system of that size at `folder`, seen by the command that follows. */
export const withDisk = (folder: string, kilobytes: number) => [
  ...["--die-with-parent", "--dev-bind", "/", "/"],
  ...["--size", String(kilobytes * 1024), "--tmpfs", folder],
];

export const lackingDisk = () =>
  lacking(
    "bubblewrap, to make a small disk",
    spawnSync("bwrap", [...withDisk("/mnt", 64), "true"]).status === 0,
  );

/** Mounted for one idle process and reached through it. SQLite resolves that link, so it needs `withDisk`. */
export async function smallDisk(kilobytes: number) {
  const point = tempFolder();
  const holder = spawn("bwrap", [...withDisk(point, kilobytes), "sh", "-c", "echo $$ && read _"]);
  onTestFinished(() => void holder.kill());
  const [pid] = await once(holder.stdout, "data");
  const path = `/proc/${Number(String(pid))}/root${point}`;
  return {
    path,
    fill: () =>
      expect(() => appendFileSync(`${path}/.filler`, Buffer.alloc(kilobytes * 1025))).toThrow("ENOSPC"),
    makeRoom: () => rmSync(`${path}/.filler`),
  };
}
