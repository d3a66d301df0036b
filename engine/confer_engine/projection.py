"""Linear layers with a LoRA that can be switched."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from .folding import MOST_ROWS, Folded

# Up to this many rows, a CPU multiplies float32 up to three times as fast with the weights on the left.
FEW_ROWS = 112
# Beyond this many, MKL would first repack the weights, unless it is given them in blocks.
UNPACKED_ROWS = 48
BLOCK = 32


@dataclass(frozen=True)
class Lora:
    a: Tensor
    b: Tensor
    scale: float


def multiply(rows: Tensor, weight: Tensor) -> Tensor:
    """`rows @ weight.T`. The result may lie in memory column by column."""
    return _times(weight, rows.T).T if _few(rows) else linear(rows, weight)


class Projection(nn.Module):
    """Stands in for a linear layer, under the same parameter names."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = layer.weight
        self.bias = layer.bias
        self.lora: Lora | None = None
        # Of the group that this is the first of.
        self.folded: Folded | None = None

    def forward(self, rows: Tensor) -> Tensor:
        return project(rows, self)[0]


def project(rows: Tensor, *projections: Projection) -> list[Tensor]:
    """Several projections of one input."""
    loras, folded = [p.lora for p in projections if p.lora], projections[0].folded
    if folded and rows.shape[0] <= MOST_ROWS:
        results = folded.times(rows)
    elif torch.is_grad_enabled() and len(loras) == len(projections):
        tensors = [t for p, lora in zip(projections, loras, strict=True) for t in (p.weight, lora.a, lora.b)]
        results = _Adapted.apply(rows, [lora.scale for lora in loras], *tensors)
    elif _few(rows):
        columns = rows.t().contiguous()
        results = [_on_columns(columns, p.weight, p.lora).t() for p in projections]
    else:
        results = [_on_rows(rows, p.weight, p.lora) for p in projections]
    return [y if p.bias is None else y + p.bias for y, p in zip(results, projections, strict=True)]


def _few(rows: Tensor) -> bool:
    """Only in sampling. This way's rounding varies with the batch, which would unsettle a resume."""
    on_cpu = rows.is_cpu and rows.dtype == torch.float32
    return on_cpu and rows.shape[0] <= FEW_ROWS and torch.is_inference_mode_enabled()


def _times(weight: Tensor, columns: Tensor) -> Tensor:
    outputs, inputs = weight.shape
    if columns.shape[1] <= UNPACKED_ROWS or outputs % BLOCK:
        return weight.mm(columns)
    blocks = weight.view(-1, BLOCK, inputs)
    return blocks.bmm(columns.contiguous().expand(outputs // BLOCK, -1, -1)).view(outputs, -1)


def _on_columns(columns: Tensor, weight: Tensor, lora: Lora | None) -> Tensor:
    y = _times(weight, columns)
    return y.addmm_(lora.b, lora.a.mm(columns), alpha=lora.scale) if lora else y


def _on_rows(rows: Tensor, weight: Tensor, lora: Lora | None) -> Tensor:
    y = linear(rows, weight)
    return y.addmm_(linear(rows, lora.a), lora.b.T, alpha=lora.scale) if lora else y


class _Adapted(torch.autograd.Function):
    """Sums the input's gradient inside the multiplications. Autograd would take a pass for each term."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, scales: list[float], *tensors: Tensor) -> tuple[Tensor, ...]:
        weights, downs, ups = tensors[::3], tensors[1::3], tensors[2::3]
        ctx.scales, ctx.ranks = scales, [len(a) for a in downs]
        narrow = linear(rows, torch.cat(downs))
        ctx.save_for_backward(rows, narrow, *tensors)
        parts = zip(weights, narrow.split(ctx.ranks, 1), ups, scales, strict=True)
        return tuple(linear(rows, w).addmm_(low, b.T, alpha=scale) for w, low, b, scale in parts)

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        rows, narrow, *tensors = ctx.saved_tensors
        weights, downs, ups = tensors[::3], tensors[1::3], tensors[2::3]
        lows = zip(slopes, narrow.split(ctx.ranks, 1), ctx.scales, strict=True)
        for_ups = [slope.T @ (low * scale) for slope, low, scale in lows]
        for_narrow = torch.cat(
            [s @ (b * scale) for s, b, scale in zip(slopes, ups, ctx.scales, strict=True)], 1
        )
        for_downs = (for_narrow.T @ rows).split(ctx.ranks)
        for_rows = None
        if ctx.needs_input_grad[0]:
            for_rows = for_narrow @ torch.cat(downs)
            for slope, weight in zip(slopes, weights, strict=True):
                for_rows.addmm_(slope, weight)
        return for_rows, None, *(t for a, b in zip(for_downs, for_ups, strict=True) for t in (None, a, b))
