import { vi } from "vitest";
import { fuzzFiles } from "../fuzz/files.ts";
import { fuzzTexts } from "../fuzz/texts.ts";

vi.setConfig({ testTimeout: 1_800_000 });

const effort = { runs: 2000, longest: 200_000, seed: 2, patienceMs: 10_000 };

fuzzFiles(effort);
fuzzTexts(effort);
