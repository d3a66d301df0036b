import { defineConfig } from "vitest/config";

// Real models and servers start slowly on a busy machine; no test asserts on these limits.
const patience = { testTimeout: 300_000, hookTimeout: 900_000 };

export default defineConfig({
  test: {
    // A file on every core, and one thread for each engine: tiny models gain nothing from more.
    maxWorkers: "100%",
    // No test may reach a developer's own database.
    env: { OMP_NUM_THREADS: "1", CONFER_DATABASE_URL: "" },
    projects: [
      {
        test: {
          name: "quick",
          include: ["test/**/*.test.ts"],
          exclude: ["test/slow/**", "test/vllm/**"],
          ...patience,
        },
      },
      { test: { name: "slow", include: ["test/slow/**/*.test.ts"], ...patience } },
      { test: { name: "vllm", include: ["test/vllm/**/*.test.ts"], ...patience } },
    ],
  },
});
