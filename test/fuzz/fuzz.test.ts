import { fuzzFiles } from "./files.ts";
import { fuzzTexts } from "./texts.ts";

const effort = { runs: 40, longest: 5000, seed: 1, patienceMs: 10_000 };

fuzzFiles(effort);
fuzzTexts(effort);
