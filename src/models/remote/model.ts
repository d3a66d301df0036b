import { InputError } from "../../core/errors.ts";
import { seededRandom } from "../../core/random.ts";
import type { Choice, ChooseRequest, Completion, GenerateRequest, Model } from "../../core/types.ts";
import { parseAddress } from "./address.ts";
import { Chat, type FittedReply } from "./chat.ts";
import { drawChoice, readChoice } from "./choices.ts";
import type { Connection } from "./connection.ts";
import { Endpoint, type Settings } from "./endpoint.ts";
import { probe } from "./probe.ts";
import { LONGEST_TIMEOUT_MS } from "./retry.ts";

const DEFAULT_TIMEOUT_MS = 600_000;
const DEFAULT_RETRIES = 5;
/** Enough for a few sentences before the choice, on servers that cannot constrain a reply. */
const CHOICE_TOKENS = 256;
const THINKING_TOKENS = 8192;
/** The most that OpenAI, vLLM and Ollama will list. */
const ALTERNATIVES = 20;

export interface ConnectOptions {
  model: string;
  /** With or without `/v1`. A user name and password in it are sent in place of the key. */
  baseUrl: string;
  apiKey?: string | undefined;
  /** For each request, and for the wait while a server loads its model. */
  timeoutMs?: number | undefined;
  retries?: number | undefined;
  /** Told of waits, retries, and settings that the server refuses. */
  onStatus?: ((line: string) => void) | undefined;
}

/** A model on an OpenAI-compatible server. The caller limits how many calls are in flight. */
export async function connectModel(options: ConnectOptions): Promise<Model & { close(): Promise<void> }> {
  const settings = settingsOf(options);
  const address = parseAddress(options.baseUrl, options.apiKey);
  // Commands that use no server should not pay for loading undici.
  const { Connection } = await import("./connection.ts");
  const connection = new Connection(address);
  try {
    const server = await probe(connection, settings);
    const chat = new Chat(new Endpoint(connection, server, settings), server, settings);
    return new RemoteModel(connection, chat, settings);
  } catch (error) {
    await connection.close();
    throw error;
  }
}

function settingsOf(options: ConnectOptions): Settings {
  const { model, timeoutMs = DEFAULT_TIMEOUT_MS, retries = DEFAULT_RETRIES, onStatus = () => {} } = options;
  if (!(timeoutMs > 0)) throw new InputError(`The model's timeout must be above 0, not ${timeoutMs}.`);
  if (!Number.isInteger(retries) || retries < 0) {
    throw new InputError(`The number of retries must be a whole number from 0, not ${retries}.`);
  }
  return { model, timeoutMs: Math.min(timeoutMs, LONGEST_TIMEOUT_MS), retries, onStatus };
}

class RemoteModel implements Model {
  readonly name: string;
  readonly #connection: Connection;
  readonly #chat: Chat;
  readonly #onStatus: (line: string) => void;
  /** The model has been seen to reason before it answers. */
  #thinks = false;
  #warnedOfThinking = false;

  constructor(connection: Connection, chat: Chat, { model, onStatus }: Settings) {
    this.name = model;
    this.#connection = connection;
    this.#chat = chat;
    this.#onStatus = onStatus;
  }

  async generate(request: GenerateRequest, signal: AbortSignal): Promise<Completion> {
    if (request.choices) return this.#draw(request, request.choices, signal);
    const reply = await this.#chat.send({ ...request, alternatives: 0 }, signal);
    const { text, finish, usage, tokens } = reply;
    this.#thinks ||= reply.thought;
    if (ranOutThinking(reply) && !this.#warnedOfThinking) {
      this.#warnedOfThinking = true;
      this.#onStatus(`${this.name} used up its tokens before it began to answer. Raise --max-tokens.`);
    }
    const completion: Completion = { text, finish, usage };
    if (tokens.length > 0)
      completion.meanLogprob = tokens.reduce((sum, t) => sum + t.logprob, 0) / tokens.length;
    if (reply.promptCut) completion.promptCut = true;
    return completion;
  }

  async choose(request: ChooseRequest, signal: AbortSignal): Promise<Choice> {
    const { messages, choices, seed } = request;
    const thinks = this.#thinks;
    // A constraint would forbid the thinking, and the tokens of the thinking say nothing about the choices.
    const manner = thinks
      ? { maxTokens: THINKING_TOKENS }
      : { maxTokens: CHOICE_TOKENS, alternatives: ALTERNATIVES, choices };
    const reply = await this.#chat.send({ messages, seed, temperature: 0, topP: 1, ...manner }, signal);
    const { text, usage } = reply;
    this.#thinks ||= reply.thought || ranOutThinking(reply);
    const choice: Choice = { ...readChoice(text, reply.thought ? [] : reply.tokens, choices), text, usage };
    if (reply.promptCut) choice.promptCut = true;
    if (choice.probabilities || thinks || !this.#thinks) return choice;
    const second = await this.choose(request, signal);
    return {
      ...second,
      usage: { input: usage.input + second.usage.input, output: usage.output + second.usage.output },
    };
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  async #draw(request: GenerateRequest, choices: string[], signal: AbortSignal): Promise<Completion> {
    const { messages, seed, temperature } = request;
    const choice = await this.choose({ messages, choices, seed }, signal);
    const { probabilities, usage, promptCut } = choice;
    const text = probabilities
      ? choices[drawChoice(probabilities, temperature, seededRandom(seed, "choice"))]
      : choice.text;
    return { text: text ?? "", finish: "stop", usage, ...(promptCut && { promptCut }) };
  }
}

/** Not every server shows the thinking, but an empty reply that hit the limit can be little else. */
function ranOutThinking({ text, finish }: FittedReply): boolean {
  return finish === "length" && text === "";
}
