"""What `sample` and `score` ask of the sampler, one next-token distribution at a time."""

import math
import random
from abc import ABC, abstractmethod
from dataclasses import replace

from torch import Tensor

from .adapters import Adapter
from .distribution import Choices, Constraint, Rows, Rule, forced
from .errors import InputError
from .rpc import Call
from .text import Codec


class Job(ABC):
    """Wants the distribution that follows `tokens`, under `rule`. `tokens` never outgrows `room`."""

    def __init__(self, call: Call, adapter: Adapter, tokens: list[int], room: int, rule: Rule) -> None:
        self.call, self.adapter, self.tokens, self.room, self.rule = call, adapter, tokens, room, rule
        self.finished = False

    @property
    def wanted(self) -> bool:
        return not self.finished and not self.call.done

    def uniforms(self) -> tuple[float, float]:
        return 1.0, 1.0

    @abstractmethod
    def receive(self, token: int, logprob: float, rows: Rows, logprobs: Tensor) -> None:
        """Takes the token that was drawn, and the distribution that it came from."""


class Sample(Job):
    def __init__(
        self, call: Call, adapter: Adapter, codec: Codec, limit: int, constraint: Constraint | None
    ) -> None:
        params = call.params
        prompt = params["prompt"]
        self._walk = constraint.walk() if constraint else None
        rule = Rule(params["temperature"], params["topP"], next(self._walk) if self._walk else ())
        super().__init__(call, adapter, list(prompt), len(prompt) + limit, rule)
        self._codec = codec
        self._ends = () if params.get("ignoreEnd") else codec.ends
        self._random = random.Random(params["seed"])
        self._ids: list[int] = []
        self._logprobs: list[float] = []
        self._go_on()

    def uniforms(self) -> tuple[float, float]:
        return 1 - self._random.random(), 1 - self._random.random()

    def receive(self, token: int, logprob: float, rows: Rows, logprobs: Tensor) -> None:
        try:
            self._append(token, logprob)
            self._go_on()
        except InputError as error:
            # A grammar can outgrow its limits halfway, which must not fail the rest of the batch.
            self.call.fail(error)

    def _append(self, token: int, logprob: float) -> None:
        self.tokens.append(token)
        self._ids.append(token)
        self._logprobs.append(logprob)
        if self._walk:
            self.rule = replace(self.rule, allowed=self._walk.send(token))

    def _go_on(self) -> None:
        while forced(self.rule.allowed) and len(self.tokens) < self.room:
            self._append(self.rule.few[0], 0.0)
        ended = bool(self._ids) and self._ids[-1] in self._ends
        stopped = not self.rule.allowed if self._walk else ended
        if stopped or len(self.tokens) == self.room:
            text, finish = self._codec.decode(self._ids), "stop" if stopped else "length"
            self.call.reply({"ids": self._ids, "text": text, "logprobs": self._logprobs, "finish": finish})


class Score:
    """Multiplies the chances at each place where the choices part ways. Those places share one pass."""

    def __init__(self, call: Call, adapter: Adapter) -> None:
        self._call = call
        self._logprobs: dict[tuple[int, ...], float] = {}
        following = Choices(call.params["choices"]).following
        self.forks = [Fork(self, call, adapter, *fork) for fork in following.items() if len(fork[1]) > 1]
        self.add({})

    def add(self, logprobs: dict[tuple[int, ...], float]) -> None:
        self._logprobs.update(logprobs)
        if all(fork.finished for fork in self.forks):
            self._call.reply({"probabilities": [self._chance(c) for c in self._call.params["choices"]]})

    def _chance(self, choice: list[int]) -> float:
        return math.exp(sum(self._logprobs.get(tuple(choice[: end + 1]), 0.0) for end in range(len(choice))))


class Fork(Job):
    def __init__(
        self, score: Score, call: Call, adapter: Adapter, prefix: tuple[int, ...], allowed: tuple[int, ...]
    ) -> None:
        tokens = [*call.params["prompt"], *prefix]
        super().__init__(call, adapter, tokens, len(tokens), Rule(allowed=allowed))
        self._score, self._prefix = score, prefix

    def receive(self, token: int, logprob: float, rows: Rows, logprobs: Tensor) -> None:
        self.finished = True
        values = logprobs.tolist()
        self._score.add({(*self._prefix, option): values[rows.column(option)] for option in self.rule.few})
