import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { failure, type ScriptedResponse } from "./server.ts";

const SAYS_SEVEN = {
  load: async (_name: string, _path: string) => {},
  sample: async (_body) => ({ ids: [7], logprobs: [-1], text: "7", finish: "stop" }),
};

/** Makes a scripted server sample from a real model. `change` alters what the engine is asked. */
export function onEngine(engine, change = {}) {
  return {
    load: (name, path) => engine.call("adapter", { name, path }),
    sample: ({ model: adapter, prompt, max_tokens: maxTokens, temperature, top_p: topP, seed, ...rest }) => {
      const choices = rest.allowed_token_ids?.map((id) => [id]);
      return engine.call("sample", {
        adapter,
        prompt,
        maxTokens,
        temperature,
        topP,
        seed,
        choices,
        ...change,
      });
    },
  };
}

/** The routes of vLLM that training uses, on loopback until the current test ends. */
export async function scriptedVllm(backend = SAYS_SEVEN, { window = 2048 } = {}) {
  const routes = {
    models: async () => ({
      body: {
        data: ["base", ...state.adapters].map((id) => ({ id, owned_by: "vllm", max_model_len: window })),
      },
    }),
    async load_lora_adapter({ lora_name: name, lora_path: path }) {
      if (state.adapters.has(name))
        return failure(400, `The lora adapter '${name}' has already been loaded.`);
      await backend.load(name, path);
      state.adapters.add(name);
      state.loads.push(name);
      return { body: "Success" };
    },
    unload_lora_adapter: async ({ lora_name: name }) =>
      state.adapters.delete(name) ? { body: "Success" } : failure(404, "The lora adapter cannot be found."),
    async completions(body) {
      if (!state.adapters.has(body.model)) return failure(404, `The model \`${body.model}\` does not exist.`);
      if (body.stop_token_ids ?? body.allowed_token_ids) state.samples.push(body);
      const { ids, logprobs, text, finish } = await backend.sample(body);
      const tokens = {
        token_ids: ids,
        prompt_token_ids: body.prompt,
        logprobs: { token_logprobs: logprobs },
      };
      return { body: { choices: [{ text, finish_reason: finish, ...tokens }] } };
    },
  };
  const server = createServer(async (incoming, response) => {
    const route = incoming.url?.replace("/v1/", "") ?? "";
    const sent = await json(incoming).catch(() => null);
    const answer =
      (await state.override(route, sent)) ?? (await routes[route]?.(sent).catch(() => failure(500, "")));
    const { status = 200, body } = answer ?? { status: 404, body: { detail: "Not Found" } };
    response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const state = {
    url: `http://127.0.0.1:${port}/v1`,
    adapters: new Set<string>(),
    /** Every name that was loaded, in order. */
    loads: [] as string[],
    /** Every request for tokens, but for the checks'. */
    samples: [],
    /** Answers in a route's place. A promise that never settles makes it hang. */
    override: (_route: string, _body): ScriptedResponse | Promise<ScriptedResponse> | undefined => undefined,
    kill() {
      server.close();
      server.closeAllConnections();
      state.adapters.clear();
    },
    restart: () => once(server.listen(port, "127.0.0.1"), "listening"),
  };
  onTestFinished(state.kill);
  return state;
}
