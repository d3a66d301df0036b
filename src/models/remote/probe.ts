import { Fault } from "../../core/errors.ts";
import type { Breakdown, Connection, Response } from "./connection.ts";
import type { Flavour } from "./flavours.ts";
import { count, type Fields, fields, list, parseJson, string } from "./json.ts";
import { isLoading } from "./problems.ts";

const PROBE_TIMEOUT_MS = 15_000;
const LOADING_POLL_MS = 250;
const FLAVOUR_BY_OWNER = new Map<unknown, Flavour>([
  ["vllm", "vllm"],
  ["llamacpp", "llama.cpp"],
]);

export interface Server {
  flavour: Flavour;
  /** Where chat requests may go, the likelier first. */
  chatPaths: string[];
  /** The context size in tokens, where the server tells. */
  window?: number | undefined;
  /** The models that it lists. */
  models: string[];
}

interface Probing {
  model: string;
  timeoutMs: number;
  onStatus: (line: string) => void;
}

/** Finds out what kind of server this is, by GET requests alone. One that answers none of them is generic. */
export async function probe(connection: Connection, options: Probing): Promise<Server> {
  const { origin, prefixes } = connection.address;
  for (const prefix of prefixes) {
    const response = await getOnceLoaded(connection, `${prefix}/models`, options);
    if ("broke" in response) break;
    const page = pageOf(response);
    if (!("data" in page)) continue;
    const entries = list(page.data).map(fields);
    const flavour = FLAVOUR_BY_OWNER.get(entries[0]?.owned_by) ?? "generic";
    // vLLM lists its one base model first, and gives its adapters no context size of their own.
    const entry = flavour === "vllm" ? entries[0] : entries.find(({ id }) => id === options.model);
    const server: Server = {
      flavour,
      chatPaths: [`${prefix}/chat/completions`],
      window: count(entry?.max_model_len) ?? count(entry?.context_length),
      models: entries.map(({ id }) => string(id)),
    };
    if (response.header("openai-version")) return { ...server, flavour: "openai" };
    return { ...server, ...(await details(connection, server.flavour, options)) };
  }
  return {
    // A restricted OpenAI key may not list models.
    flavour: origin === "https://api.openai.com" ? "openai" : "generic",
    chatPaths: prefixes.map((prefix) => `${prefix}/chat/completions`),
    models: [],
  };
}

/** What only a server's own routes, beside `/v1`, can tell. */
async function details(connection: Connection, flavour: Flavour, options: Probing): Promise<Partial<Server>> {
  const { root } = connection.address;
  if (flavour === "vllm") return {};
  if (flavour === "llama.cpp") {
    // Some versions list their model while it is still loading.
    const props = pageOf(await getOnceLoaded(connection, `${root}/props`, options));
    return { window: count(fields(props.default_generation_settings).n_ctx) };
  }
  const version = /^(\d+)\.(\d+)/.exec(
    string(pageOf(await get(connection, `${root}/api/version`, options)).version),
  );
  if (!version) return {};
  if (Number(version[1]) === 0 && Number(version[2]) < 13) {
    options.onStatus(
      `Ollama ${version[0]} may cut long prompts without saying so. Upgrade to 0.13 or later.`,
    );
  }
  return { flavour: "ollama", chatPaths: [`${root}/api/chat`] };
}

async function getOnceLoaded(
  connection: Connection,
  path: string,
  options: Probing,
): Promise<Response | Breakdown> {
  const server = `The model server at ${connection.address.shown}`;
  const deadline = Date.now() + options.timeoutMs;
  for (let polls = 0; ; polls++) {
    const response = await get(connection, path, options);
    if ("broke" in response && response.broke === "unreachable") {
      const fix = "Check that it is running, and the base URL.";
      throw new Fault("model", `${server} ${response.detail}. ${fix}`, { fatal: true });
    }
    if ("broke" in response || !isLoading(response)) return response;
    if (Date.now() > deadline) {
      throw new Fault("model", `${server} is still loading after ${options.timeoutMs / 1000} s.`, {
        fatal: true,
      });
    }
    if (polls === 0) options.onStatus(`${server} is loading its model; waiting.`);
    await connection.pause(LOADING_POLL_MS);
  }
}

function get(connection: Connection, path: string, { timeoutMs }: Probing): Promise<Response | Breakdown> {
  return connection.send(path, null, Math.min(timeoutMs, PROBE_TIMEOUT_MS));
}

function pageOf(response: Response | Breakdown): Fields {
  return "broke" in response || response.status !== 200 ? {} : fields(parseJson(response.text));
}
