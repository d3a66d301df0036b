import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Engine } from "../../src/engine/engine.ts";
import {
  encode,
  expectGreedyReplies,
  expectSamplerToAgree,
  type Peer,
  startPeer,
} from "../engine/support.ts";
import { lackingPython, tinyModel } from "../helpers/engine.ts";
import { tempFolder } from "../helpers/files.ts";

describe.skipIf(lackingPython())("architectures other than Llama", () => {
  let peer: Peer;
  beforeAll(async () => {
    peer = await startPeer();
  });
  afterAll(() => peer.close());

  test.each(["qwen2", "qwen2_moe", "qwen3", "qwen3_moe"] as const)(
    "greedy %s equals Transformers' generate",
    async (arch) => {
      const model = await tinyModel(arch);
      const engine = await Engine.start({ model, precision: "float32" });
      onTestFinished(() => engine.close());
      await expectGreedyReplies(engine, peer, model);
    },
  );

  test.each(["qwen2", "qwen3"] as const)(
    "a LoRA on %s has PEFT's gradient, and samples as it scores",
    async (arch) => {
      const [model, path, saved, adapter] = [await tinyModel(arch), tempFolder(), tempFolder(), "a"];
      const engine = await Engine.start({ model, precision: "float32" });
      onTestFinished(() => engine.close());
      await peer.call("make_adapter", { model, path, config: { r: 4, target_modules: "all-linear" } });
      await engine.call("adapter", { name: adapter, path, trainable: true });
      const items = [await encode(engine, "Say it.", ["Yes", "It is in the north depot"])];
      const derivatives = [items[0].completions.map((ids) => ({ logprobs: ids.map(() => -1) }))];
      await engine.call("forward", { adapter, items, keepGraph: true });
      await engine.call("backward", { derivatives });
      await engine.call("step", { adapter, learningRate: 0.01, weightDecay: 0, maxGradNorm: 1e9 });
      await engine.call("save", { adapter, path: saved, optimizer: true });
      expect(
        await peer.call("gradient_error", { model, items, derivatives, saved, adapter: path }),
      ).toBeLessThan(1e-4);
      await expectSamplerToAgree(engine, adapter);
    },
  );
});
