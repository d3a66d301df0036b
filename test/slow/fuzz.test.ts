import { fuzzFiles } from "../fuzz/files.ts";
import { fuzzTexts } from "../fuzz/texts.ts";

const effort = { runs: 3000, longest: 200_000, seed: 2, patienceMs: 10_000 };

fuzzFiles(effort);
fuzzTexts(effort);
