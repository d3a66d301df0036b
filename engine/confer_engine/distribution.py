"""The next token's distribution. Sampling and training share this code, so they cannot disagree."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, pad

from .errors import InputError
from .projection import multiply

# Finite, so that a ruled-out token adds 0 and not NaN to an entropy.
RULED_OUT = -1e9
# Below this, dividing by the temperature could take a logit as low as RULED_OUT.
LOWEST_TEMPERATURE = 1e-5
# Bounds the memory that whole-vocabulary logits take at one time.
ROWS_AT_ONCE = 256
DRAW_BLOCK = 256

# The tokens that may come next: a few ids, or a bit for each id of the vocabulary.
Allowed = tuple[int, ...] | bytes
# Yields what is allowed and is sent the token taken, turn by turn. It yields () once the reply is complete.
Walk = Generator[Allowed, int, None]


class Constraint(Protocol):
    def walk(self) -> Walk: ...


def permits(allowed: Allowed, token: int) -> bool:
    return token in allowed if isinstance(allowed, tuple) else bool(allowed[token // 8] >> token % 8 & 1)


def forced(allowed: Allowed) -> bool:
    return isinstance(allowed, tuple) and len(allowed) == 1


class Choices:
    """Token sequences, of which a reply must be one."""

    def __init__(self, choices: list[list[int]]) -> None:
        following: dict[tuple[int, ...], set[int]] = {}
        for choice in choices:
            for length, token in enumerate(choice):
                following.setdefault(tuple(choice[:length]), set()).add(token)
        whole = {tuple(choice) for choice in choices}
        if not choices or not all(choices) or len(whole) < len(choices) or whole & following.keys():
            raise InputError("Give one or more distinct choices, none of them empty or the start of another.")
        self.following = {prefix: tuple(sorted(tokens)) for prefix, tokens in following.items()}

    def walk(self) -> Walk:
        prefix: tuple[int, ...] = ()
        while True:
            prefix += ((yield self.following.get(prefix, ())),)


@dataclass(frozen=True)
class Rule:
    """How one token is drawn. `allowed` is empty where any token may come."""

    temperature: float = 1.0
    top_p: float = 1.0
    allowed: Allowed = ()

    def __post_init__(self) -> None:
        if not (self.temperature >= 0 and 0 < self.top_p <= 1):
            raise InputError("The temperature must be 0 or more, and top-p above 0 and at most 1.")

    @property
    def few(self) -> tuple[int, ...]:
        """The allowed tokens, where they are few enough to be listed."""
        return self.allowed if isinstance(self.allowed, tuple) else ()


class Rows:
    """Positions that are scored together: all over the whole vocabulary, or all over a few tokens."""

    def __init__(self, rules: Sequence[Rule], indices: list[int], device: torch.device) -> None:
        self.indices = indices
        self._rules = [rules[index] for index in indices]
        self._device = device
        # The token of each column; empty when the columns are the whole vocabulary.
        self._tokens = sorted({token for rule in self._rules for token in rule.few})
        self._columns = {token: column for column, token in enumerate(self._tokens)}

    def column(self, token: int) -> int:
        return self._columns[token] if self._tokens else token

    def token(self, column: int) -> int:
        return self._tokens[column] if self._tokens else column

    def logits(self, hidden: Tensor, head: Tensor) -> Tensor:
        logits = (
            linear(hidden.float(), head[self._tokens].float())
            if self._tokens
            else multiply(hidden, head).contiguous()
        )
        logits = logits.float()
        temperatures = [max(rule.temperature or 1.0, LOWEST_TEMPERATURE) for rule in self._rules]
        if any(temperature != 1 for temperature in temperatures):
            logits = logits / torch.tensor(temperatures, device=self._device)[:, None]
        if not any(rule.allowed for rule in self._rules):
            return logits
        return logits.masked_fill(self._banned(logits.shape[1]), RULED_OUT)

    def _banned(self, width: int) -> Tensor:
        kept = np.zeros((len(self._rules), width), dtype=np.bool_)
        for row, rule in zip(kept, self._rules, strict=True):
            if isinstance(rule.allowed, bytes):
                row[:] = np.unpackbits(np.frombuffer(rule.allowed, np.uint8), count=width, bitorder="little")
            else:
                row[[self._columns[token] for token in rule.few] or slice(None)] = True
        return torch.from_numpy(~kept).to(self._device)

    def outside_top_p(self, logits: Tensor) -> Tensor | None:
        """Only the likeliest tokens are sorted; more are taken for the rows where those fall short."""
        pending = [row for row, rule in enumerate(self._rules) if rule.top_p < 1]
        if not pending:
            return None
        chances = logits.detach().softmax(-1)
        wanted = chances.new_tensor([rule.top_p for rule in self._rules])[:, None]
        least = torch.zeros_like(wanted)
        rows, count = torch.tensor(pending, device=self._device), 64
        while len(rows):
            count = min(count, chances.shape[1])
            best = (chances if len(rows) == len(chances) else chances[rows]).topk(count).values
            short = (best.cumsum(-1) < wanted[rows]).sum(-1, keepdim=True)
            least[rows] = best.gather(1, short.clamp(max=count - 1))
            rows = rows[(short[:, 0] == count) & (count < chances.shape[1])]
            count *= 16
        return chances < least


def in_rows(rules: Sequence[Rule], device: torch.device) -> Iterator[Rows]:
    for limited in (False, True):
        indices = [index for index, rule in enumerate(rules) if bool(rule.few) == limited]
        for start in range(0, len(indices), ROWS_AT_ONCE):
            yield Rows(rules, indices[start : start + ROWS_AT_ONCE], device)


def log_chances(logits: Tensor, outside: Tensor | None) -> Tensor:
    return (logits if outside is None else logits.masked_fill(outside, RULED_OUT)).log_softmax(-1)


def draw(chances: Tensor, uniforms: Tensor) -> Tensor:
    """A column per row, from two uniform numbers: one picks a block of columns, and one a column in it.

    A single running sum over the vocabulary has so many boundaries that the rounding differences between
    one batch and another would often change the token.
    """
    if spare := -chances.shape[1] % DRAW_BLOCK:
        chances = pad(chances, (0, spare))
    blocks = chances.unflatten(1, (-1, DRAW_BLOCK))
    block = _invert(blocks.sum(-1), uniforms[:, :1])
    rows = torch.arange(len(blocks), device=blocks.device)
    return block * DRAW_BLOCK + _invert(blocks[rows, block], uniforms[:, 1:])


def _invert(weights: Tensor, uniform: Tensor) -> Tensor:
    """`uniform` is in (0, 1], so the column found never has a weight of 0."""
    totals = weights.cumsum(-1)
    return (totals < uniform * totals[:, -1:]).sum(-1)
