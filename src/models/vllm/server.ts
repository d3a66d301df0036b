/** One vLLM server, as training uses it: token ids both ways, and adapters that are loaded while it runs. */
import { Fault } from "../../core/errors.ts";
import type { Sampled } from "../../engine/protocol.ts";
import type { Connection, Response } from "../remote/connection.ts";
import { type Fields, fields, list, parseJson, string } from "../remote/json.ts";
import { probe } from "../remote/probe.ts";
import { complaintOf, problemOf } from "../remote/problems.ts";

const UNLOAD_TIMEOUT_MS = 5000;

export interface TokenRequest {
  prompt: number[];
  maxTokens: number;
  temperature: number;
  topP: number;
  seed: number;
  /** Ends the reply, as the model's own end tokens do. Without it, nothing ends the reply early. */
  end?: number;
  /** The only tokens that may be drawn. */
  allowed?: number[];
}

export type Draw = (request: TokenRequest) => Promise<Sampled>;

/** One version of a policy's weights. */
export interface Version {
  /** Starts the name of each version of this policy, and of no other adapter. */
  policy: string;
  /** vLLM keys its prefix cache by this, so other weights must never have had it. */
  name: string;
  /** A PEFT folder, which the server reads. */
  path: string;
  /** `problem` continues the sentence "The rollout server at …". */
  check(draw: Draw): Promise<{ mismatch: number; problem?: string }>;
}

/** A failure that another server, or this one later, may get past. */
export class Setback extends Error {
  readonly timedOut: boolean;

  constructor(message: string, timedOut = false) {
    super(message);
    this.timedOut = timedOut;
  }
}

export class VllmServer {
  /** The most tokens in a prompt and its reply. */
  window = Number.POSITIVE_INFINITY;
  readonly #connection: Connection;
  readonly #timeoutMs: number;
  readonly #signal: AbortSignal;
  #api = "";
  /** What it is known to hold, a killed run's adapters included. */
  #models = new Set<string>();
  /** By policy: the version that has been loaded and checked, or is being. */
  readonly #versions = new Map<string, { name: string; mismatch: Promise<number> }>();

  /** `signal` stops loads and checks, which many calls wait for. */
  constructor(connection: Connection, timeoutMs: number, signal: AbortSignal) {
    this.#connection = connection;
    this.#timeoutMs = timeoutMs;
    this.#signal = signal;
  }

  /** It may have been restarted in any way since it last answered, so each version will be checked anew. */
  async greet(): Promise<void> {
    const options = { model: "", timeoutMs: this.#timeoutMs, onStatus: () => {} };
    const { flavour, chatPaths, window, models } = await probe(this.#connection, options);
    if (flavour !== "vllm")
      throw this.#fault("does not list its models as vLLM does. Check --rollout-url, and the API key.");
    this.#api = string(chatPaths[0]).replace(/\/chat\/completions$/, "");
    this.window = window ?? Number.POSITIVE_INFINITY;
    this.#models = new Set(models);
    this.#versions.clear();
  }

  /** Loads and checks the version, once, in place of the policy's earlier ones. Gives the check's mismatch. */
  hold(version: Version): Promise<number> {
    const { policy, name } = version;
    const held = this.#versions.get(policy);
    if (held?.name === name) return held.mismatch;
    const mismatch = this.#install(version);
    this.#versions.set(policy, { name, mismatch });
    return mismatch;
  }

  async sample(model: string, request: TokenRequest, signal: AbortSignal): Promise<Sampled> {
    const response = await this.#post("completions", completionBody(model, request), signal);
    const choice = fields(list(fields(parseJson(response.text)).choices)[0]);
    const finish = choice.finish_reason;
    if (response.status !== 200 || (finish !== "stop" && finish !== "length")) throw this.#refusal(response);
    const ids = list(choice.token_ids) as number[];
    const logprobs = list(fields(choice.logprobs).token_logprobs) as number[];
    if (!ids.length || ids.length !== logprobs.length || ![...ids, ...logprobs].every(Number.isFinite))
      throw this.#fault("does not give each token's id and log-probability. Upgrade vLLM.");
    if (list(choice.prompt_token_ids).join() !== request.prompt.join())
      throw this.#fault("changed the prompt's token ids. Leave out whatever cuts or rewrites its prompts.");
    if (request.allowed && !ids.every((id) => request.allowed?.includes(id)))
      throw this.#fault("ignores allowed_token_ids. Upgrade vLLM.");
    return { ids, logprobs, finish, text: string(choice.text) };
  }

  /** Unloads the policy's versions, but for `kept`. A server that cannot is none the worse for training. */
  async unload(policy: string, kept?: string): Promise<void> {
    const path = `${this.#api}/unload_lora_adapter`;
    for (const name of [...this.#models].filter((each) => each.startsWith(policy) && each !== kept)) {
      this.#models.delete(name);
      await this.#connection.send(path, JSON.stringify({ lora_name: name }), UNLOAD_TIMEOUT_MS);
    }
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  /** `detail` continues the sentence "The rollout server at …". */
  about(detail: string): string {
    return `The rollout server at ${this.#connection.address.shown} ${detail}`;
  }

  async #install({ policy, name, path, check }: Version): Promise<number> {
    await this.unload(policy, name);
    if (!this.#models.has(name)) {
      this.#models.add(name);
      const body = { lora_name: name, lora_path: path };
      const response = await this.#post("load_lora_adapter", body, this.#signal);
      if (response.status !== 200 && !/already been loaded/.test(response.text))
        throw this.#refusal(response, loadAdvice(response, path));
    }
    const { mismatch, problem } = await check((request) => this.sample(name, request, this.#signal));
    if (problem) throw this.#fault(problem);
    return mismatch;
  }

  async #post(route: string, body: Fields, signal: AbortSignal): Promise<Response> {
    const path = `${this.#api}/${route}`;
    const response = await this.#connection.send(path, JSON.stringify(body), this.#timeoutMs, signal);
    if ("broke" in response) throw new Setback(this.about(response.detail), response.broke === "timeout");
    return response;
  }

  #refusal(response: Response, advice?: string): Setback | Fault {
    const complaint = this.#connection.address.quote(complaintOf(response)) || "an empty body";
    const detail = `answered ${response.status} (${complaint})`;
    if (advice) return this.#fault(`${detail}. ${advice}`);
    const { kind } = problemOf(response, {});
    // A server that has been restarted no longer knows the adapter.
    if (kind === "passing" || kind === "model") return new Setback(this.about(detail));
    return this.#fault(`${detail}.${kind === "key" ? " Check the key that --api-key-env names." : ""}`);
  }

  #fault(detail: string): Fault {
    return new Fault("model", this.about(detail), { fatal: true });
  }
}

function completionBody(model: string, request: TokenRequest): Fields {
  const { prompt, maxTokens, temperature, topP, seed, end, allowed } = request;
  return {
    ...{ model, prompt, temperature, seed, max_tokens: maxTokens, top_p: topP },
    // Left out, these would come from the model's generation_config.json.
    ...{ top_k: 0, min_p: 0, repetition_penalty: 1 },
    ...(end === undefined ? { ignore_eos: true } : { stop_token_ids: [end] }),
    ...{ allowed_token_ids: allowed, logprobs: 0, return_token_ids: true },
  };
}

function loadAdvice(response: Response, path: string): string | undefined {
  const complaint = complaintOf(response);
  if (/max_lora_rank/.test(complaint))
    return "Start it with a --max-lora-rank of at least the adapter's rank.";
  if (/No adapter found|No such file|Permission denied/i.test(complaint))
    return `It must be able to read ${path}. Give --rollout-folder a folder that it sees under the same path.`;
  if (problemOf(response, {}).kind === "route" || /LoRA is not enabled/.test(complaint))
    return "Start it with --enable-lora, and with VLLM_ALLOW_RUNTIME_LORA_UPDATING=True in its environment.";
  return undefined;
}
