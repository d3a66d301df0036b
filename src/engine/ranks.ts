/** Starting the worker as several ranks, through torchrun. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { InputError } from "../core/errors.ts";
import { rankDeath, tailOf } from "./failures.ts";
import { ensurePython, workerEnv } from "./setup.ts";

export interface Ranks {
  /** Processes on each machine. */
  ranks?: number;
  machines?: number;
  /** HOST:PORT of the first machine. */
  rendezvous?: string;
}

export interface Launch {
  args: string[];
  env: NodeJS.ProcessEnv;
  ranked: boolean;
}

/** How Python is started on one of the machines, of which the first is 0. */
export function launchOf({ ranks = 1, machines = 1, rendezvous }: Ranks, machine = 0): Launch {
  if (ranks * machines === 1) return { args: ["-m", "confer_engine"], env: workerEnv(), ranked: false };
  if (process.platform === "win32") throw new InputError("--ranks does not work on Windows. Use WSL.");
  const args = ["-m", "confer_engine.launch", `--nproc-per-node=${ranks}`];
  if (machines === 1) {
    const loopback = { GLOO_SOCKET_IFNAME: process.platform === "linux" ? "lo" : "lo0" };
    const alone = ["--standalone", "--local-addr=127.0.0.1"];
    return { args: [...args, ...alone], env: { ...loopback, ...workerEnv() }, ranked: true };
  }
  if (!rendezvous)
    throw new InputError("--machines needs --rendezvous HOST:PORT, the first machine's address.");
  const [host, port] = rendezvous.split(":");
  const place = [
    `--nnodes=${machines}`,
    `--node-rank=${machine}`,
    `--master-addr=${host}`,
    `--master-port=${port}`,
  ];
  return { args: [...args, ...place], env: workerEnv(), ranked: true };
}

/** Lends this machine's ranks to the command on the first machine, until that ends. */
export async function lendRanks(
  options: Ranks & { machine: number },
  onStatus: (line: string) => void,
): Promise<void> {
  const { machine, machines = 1, rendezvous } = options;
  if (machine >= machines) {
    throw new InputError(
      `--machine counts from 0, so ${machine} needs --machines ${machine + 1} or more, as the first machine has it.`,
    );
  }
  const { args, env } = launchOf(options, machine);
  const child = spawn(await ensurePython(onStatus), args, { env, detached: true });
  const output = tailOf(child.stdout, child.stderr);
  onStatus(`Working for ${rendezvous} as machine ${machine}`);
  const [code] = await once(child, "close");
  if (code !== 0) throw rankDeath(output());
}
