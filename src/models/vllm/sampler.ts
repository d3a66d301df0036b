/** The engine's `sample` on servers, for the requests that they draw just as the engine would. */

import { imagesIn } from "../../core/images.ts";
import { deriveSeed } from "../../core/random.ts";
import type { GenerateRequest } from "../../core/types.ts";
import type { Sampled, SampleParams } from "../../engine/protocol.ts";
import type { Draw } from "./server.ts";

/** The kind of call that this is, if it has to stay on the engine. */
export function unservable(
  params: SampleParams,
  request: GenerateRequest,
  window: number,
): string | undefined {
  const { prompt, maxTokens, choices, schema } = params;
  // vLLM's grammars allow other tokens than the engine's, so its replies could not be scored.
  if (schema) return "under a JSON Schema";
  if (imagesIn(request.messages).length) return "with images";
  const longest = Math.max(...(choices?.map(({ length }) => length) ?? [maxTokens]));
  if (longest > maxTokens) return "whose choices are longer than --max-tokens";
  return prompt.length + longest > window ? "that may outgrow the servers' --max-model-len" : undefined;
}

/** `texts` are those of the choices, and `end` is the token that ends a turn. */
export async function sampleWith(
  draw: Draw,
  { choices, ...params }: SampleParams,
  { texts, end }: { texts?: string[]; end: number },
): Promise<Sampled> {
  if (!choices) return draw({ ...params, end });
  // vLLM's own choices admit every spelling of a text in tokens. So each fork is a request for one token.
  const [ids, logprobs]: [number[], number[]] = [[], []];
  for (;;) {
    const left = choices.filter((choice) => ids.every((id, place) => choice[place] === id));
    const allowed = [...new Set(left.flatMap((choice) => choice[ids.length] ?? []))];
    if (!allowed.length)
      return { ids, logprobs, finish: "stop", text: texts?.[choices.indexOf(left[0] as number[])] ?? "" };
    const fork = { prompt: [...params.prompt, ...ids], seed: deriveSeed(params.seed, ids.length), allowed };
    const next =
      allowed.length > 1 ? await draw({ ...params, ...fork, maxTokens: 1 }) : { ids: allowed, logprobs: [0] };
    ids.push(...next.ids);
    logprobs.push(...next.logprobs);
  }
}
