# MetaAgent-X on maths and code, with 4 designs of 4 executions each, and full weights split among 8 GPUs.
# NOT RUN AT FULL SIZE: docs/scaling.md has the memory estimate and the toy check.
#   for name in polaris apps codecontests aime25; do confer data pull $name; done
#   confer train design --config examples/papers/meta-agent-x-qwen3-8b.yaml --out designer
data: polaris
mix: [apps, codecontests]
mixShares: 4,2,2
test: aime25
evalLimit: 100
team: designed
tool: python
model: Qwen/Qwen3-8B
maxTokens: 8192
maxPromptTokens: 8192
maxCompletionTokens: 8192

# The paper's cold start comes from a larger model, which `teacher` names. This one uses the catalogue.
coldStart: catalogue
full: true
designs: 4
executions: 4
schedule: mask
stageSteps: 30
batchSize: 8
steps: 400
lr: 5.0e-6

ranks: 8
shard: true
concurrency: 256
cacheMegabytes: 8192
microBatchTokens: 8192
gradientCheckpointing: true
