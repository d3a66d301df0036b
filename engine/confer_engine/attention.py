"""Attention for tokens packed in one row, where each token sees only its own ancestors.

Sampling and training both describe their row as spans. Spans that share most of their keys are joined
into a block, so that those keys are read once; blocks of about one size are padded into a batch, so that
few kernels run. The cost follows the lengths of the sequences, and not the length of the row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

Indices = NDArray[np.int64]

# Costs are counted in query-key pairs.
KEY_READ_COST = 8
CPU_KERNEL_COST = 2_000
GPU_KERNEL_COST = 200_000
SHORTEST_PIECE = 128


@dataclass(frozen=True)
class Span:
    """Consecutive tokens of one sequence that this pass computes."""

    row: int
    tokens: list[int]
    # Where the keys of the sequence lie, from its first token to the last of these.
    keys: Indices
    # All of its tokens, which may go on beyond these.
    sequence: list[int]

    def pieces(self) -> Iterator["Span"]:
        """Cuts a long span, so that its early tokens skip the keys that they could not see anyway."""
        size = max(SHORTEST_PIECE, len(self.keys) // 4)
        before = len(self.keys) - len(self.tokens)
        for start in range(0, len(self.tokens), size):
            tokens = self.tokens[start : start + size]
            yield Span(self.row + start, tokens, self.keys[: before + start + len(tokens)], self.sequence)


def shared_length(a: Indices, b: Indices) -> int:
    length = min(len(a), len(b))
    differences = np.flatnonzero(a[:length] != b[:length])
    return int(differences[0]) if len(differences) else length


def _cost(queries: int, keys: int) -> int:
    return (queries + KEY_READ_COST) * keys


@dataclass
class _Block:
    queries: int = 0
    keys: int = 0
    # Each span, with the block's column for each of its keys.
    members: list[tuple[Span, Indices]] = field(default_factory=list)

    def add(self, span: Span, shared: int) -> None:
        columns = np.arange(self.keys - shared, self.keys - shared + len(span.keys))
        if shared:
            columns[:shared] = self.members[-1][1][:shared]
        self.members.append((span, columns))
        self.queries += len(span.tokens)
        self.keys += len(span.keys) - shared

    def gains_from(self, span: Span, shared: int) -> bool:
        joined = _cost(self.queries + len(span.tokens), self.keys + len(span.keys) - shared)
        return joined <= _cost(self.queries, self.keys) + _cost(len(span.tokens), len(span.keys))


def _blocks(spans: list[Span]) -> list[_Block]:
    blocks: list[_Block] = []
    pieces = [piece for span in spans for piece in span.pieces()]
    for span in sorted(pieces, key=lambda piece: piece.keys.tobytes()):
        shared = shared_length(blocks[-1].members[-1][0].keys, span.keys) if blocks else 0
        if not shared or not blocks[-1].gains_from(span, shared):
            blocks.append(_Block())
            shared = 0
        blocks[-1].add(span, shared)
    return blocks


def _padded_cost(blocks: list[_Block]) -> int:
    return len(blocks) * _cost(max(b.queries for b in blocks), max(b.keys for b in blocks))


def _batches(blocks: list[_Block], kernel_cost: int) -> list[list[_Block]]:
    batches: list[list[_Block]] = []
    for block in sorted(blocks, key=lambda b: (b.queries.bit_length(), b.keys)):
        last = batches[-1] if batches else []
        if last and _padded_cost([*last, block]) <= _padded_cost(last) + _padded_cost([block]) + kernel_cost:
            last.append(block)
        else:
            batches.append([block])
    return batches


def _lay_out(blocks: list[_Block]) -> tuple[Indices, Indices, NDArray[np.bool_]]:
    """Each block's query rows (-1 for padding), its keys, and which of them each query sees."""
    rows = np.full((len(blocks), max(b.queries for b in blocks)), -1)
    # Padding repeats a real key: unwritten cache memory may hold NaN, which no mask would hide.
    keys = np.full((len(blocks), max(b.keys for b in blocks)), blocks[0].members[0][0].keys[0])
    visible = np.zeros((*rows.shape, keys.shape[1]), dtype=np.bool_)
    visible[:, :, 0] = True
    for index, block in enumerate(blocks):
        start = 0
        for span, columns in block.members:
            count = len(span.tokens)
            rows[index, start : start + count] = np.arange(span.row, span.row + count)
            keys[index, columns] = span.keys
            causal = np.tri(count, len(columns), len(columns) - count, dtype=np.bool_)
            visible[index, start : start + count][:, columns] = causal
            start += count
    return rows, keys, visible


class Packing:
    """One pass's layout, worked out once for all layers. Without a `store`, keys are rows of the pass."""

    def __init__(self, spans: list[Span], group: int, like: Tensor, store: Tensor | None) -> None:
        def joined(parts: list[Indices]) -> Tensor:
            return torch.from_numpy(np.concatenate([part.ravel() for part in parts])).to(like.device)

        kernel_cost = CPU_KERNEL_COST if like.is_cpu else GPU_KERNEL_COST
        layouts = [_lay_out(batch) for batch in _batches(_blocks(spans), kernel_cost)]
        rows = joined([layout[0] for layout in layouts])
        self.spans, self.store = spans, store
        self.tokens = joined([np.array(span.tokens) for span in spans])
        self.positions = joined([np.arange(len(s.keys) - len(s.tokens), len(s.keys)) for s in spans])
        self.slots = joined([span.keys[-len(span.tokens) :] for span in spans])
        self.queries = rows.clamp(min=0)
        self.results = rows.argsort()[-len(self.tokens) :]
        self.keys = joined([layout[1] for layout in layouts])
        self.query_counts = [layout[0].size for layout in layouts]
        self.key_counts = [layout[1].size for layout in layouts]
        self.masks = [_additive(layout[2], group, like) for layout in layouts]


def _additive(visible: NDArray[np.bool_], group: int, like: Tensor) -> Tensor:
    hidden = ~torch.from_numpy(visible).to(like.device).repeat_interleave(group, dim=1)[:, None]
    return like.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)


def attend(query: Tensor, key: Tensor, value: Tensor, packing: Packing, layer: int, scaling: float) -> Tensor:
    """States are indexed by token, then head. There is no dropout, so a sequence always scores the same."""
    if packing.store is not None:
        keys, values = packing.store[layer]
        key, value = keys.index_copy_(0, packing.slots, key), values.index_copy_(0, packing.slots, value)
    batches = zip(
        query.index_select(0, packing.queries).split(packing.query_counts),
        key.index_select(0, packing.keys).split(packing.key_counts),
        value.index_select(0, packing.keys).split(packing.key_counts),
        packing.masks,
        strict=True,
    )
    results = torch.cat([_attend(q, k, v, mask, scaling) for q, k, v, mask in batches])
    return results.index_select(0, packing.results)


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float) -> Tensor:
    """Heads that share a key head become further queries of it, so no key is copied per head."""
    blocks, (_, heads, width), key_heads = len(mask), query.shape, key.shape[1]
    group = heads // key_heads
    query = query.view(blocks, -1, key_heads, group, width).transpose(1, 2).flatten(2, 3)
    key, value = (states.view(blocks, -1, key_heads, width).transpose(1, 2) for states in (key, value))
    result = scaled_dot_product_attention(query, key, value, mask, scale=scale)
    return result.view(blocks, key_heads, -1, group, width).transpose(1, 2).reshape(-1, heads, width)
