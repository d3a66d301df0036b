"""Continuous batching: every pass reads new prompts and extends running replies together."""

import math
from collections import deque
from collections.abc import Iterable

import torch
from torch import Tensor

from .adapters import Adapter
from .attention import Span
from .cache import Cursor, PrefixCache
from .distribution import Rows, draw, in_rows, log_chances
from .errors import NotFiniteError
from .folding import BUDGET, WORTHWHILE_TOKENS, can_fold
from .jobs import Job
from .network import Folding
from .ranks import ranks

MOST_RUNNING = 256
TOKENS_PER_PASS = 2048


class Sampler:
    def __init__(self, cache: PrefixCache, sharded: bool) -> None:
        self.cache, self._sharded = cache, sharded
        self.waiting: deque[Job] = deque()
        self._running: dict[Job, Cursor] = {}
        self._foldings: dict[int, Folding] = {}

    @property
    def busy(self) -> bool:
        """On any rank."""
        return any(ranks.gather(bool(self.waiting or self._running)))

    def step(self, adapters: Iterable[Adapter]) -> None:
        """One pass for each of the adapters that has work."""
        try:
            self._admit()
            versions = {job.adapter.version for job in self._running}
            if self._sharded:
                versions = versions.union(*ranks.gather(versions))
            # FSDP's tensors for the whole weights serve training too, so they cannot be for inference alone.
            with torch.inference_mode(not self._sharded), torch.no_grad():
                for adapter in (adapter for adapter in adapters if adapter.version in versions):
                    self._pass(
                        adapter, [job for job in self._running if job.adapter is adapter and job.wanted]
                    )
            for job in [job for job in self._running if not job.wanted]:
                self.cache.close(self._running.pop(job))
        except Exception as error:
            if ranks.size > 1:
                raise
            for job in self._running:
                job.call.fail(error)
            self._running.clear()
            # The tree now names slots that the failed pass never wrote.
            self.cache.clear()

    def drop(self, version: int) -> None:
        """Frees what was made from these weights. No job may be running on them."""
        self.cache.drop(version)
        self.unfold(version)

    def unfold(self, version: int) -> None:
        self._foldings.pop(version, None)

    def _admit(self) -> None:
        """A job starts only with room for its longest reply, so none is ever stopped halfway."""
        room = self.cache.capacity - sum(job.room for job in self._running)
        while self.waiting and len(self._running) < MOST_RUNNING and self.waiting[0].room <= room:
            job = self.waiting.popleft()
            if job.wanted:
                self._running[job] = self.cache.open(job.adapter.version, job.room)
                room -= job.room

    def _pass(self, adapter: Adapter, jobs: list[Job]) -> None:
        spans: list[Span] = []
        row = 0
        for job in jobs:
            if span := self.cache.extend(self._running[job], job.tokens, row, TOKENS_PER_PASS - row):
                spans.append(span)
                row += len(span.tokens)
        network = adapter.activate()
        if spans:
            packing = network.pack(spans, self.cache.store)
            with network.folded(self._folding(adapter, jobs)):
                self.cache.hidden[packing.slots] = network.run(packing)
        else:
            network.idle()
        ready = [job for job in jobs if self._running[job].length == len(job.tokens)]
        for rows in in_rows([job.rule for job in ready], network.head.device):
            batch = [ready[index] for index in rows.indices]
            hidden = self.cache.hidden[[self._running[job].node.slot for job in batch]]
            _deliver(batch, rows, rows.logits(hidden, network.head))

    def _folding(self, adapter: Adapter, jobs: list[Job]) -> Folding:
        network = adapter.network
        if adapter.version not in self._foldings and can_fold(network.head) and not self._sharded:
            fits = (len(self._foldings) + 1) * network.layer_bytes <= BUDGET
            if fits and any(
                job.room - len(job.tokens) >= WORTHWHILE_TOKENS and not job.rule.few for job in jobs
            ):
                self._foldings[adapter.version] = network.fold()
        return self._foldings.get(adapter.version, {})


def _deliver(jobs: list[Job], rows: Rows, logits: Tensor) -> None:
    logprobs = log_chances(logits, rows.outside_top_p(logits))
    # exp is ten times slower than softmax on the very negative numbers of ruled-out tokens.
    columns = draw(logprobs.softmax(-1), logprobs.new_tensor([job.uniforms() for job in jobs]))
    if greedy := [row for row, job in enumerate(jobs) if job.rule.temperature == 0]:
        columns[greedy] = logprobs[greedy].argmax(-1)
    drawn = logprobs.gather(1, columns[:, None])[:, 0].tolist()
    for job, column, logprob, row in zip(jobs, columns.tolist(), drawn, logprobs, strict=True):
        if math.isfinite(logprob):
            job.receive(rows.token(column), logprob, rows, row)
        else:
            job.call.fail(NotFiniteError("the next token's probabilities"))
