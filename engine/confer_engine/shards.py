"""Layers whose weights FSDP splits among the ranks. Everything else is whole on every rank."""

from typing import Any

import torch
from torch import Tensor, nn

from .ranks import ranks


def split(layers: nn.ModuleList, device: torch.device) -> None:
    """Moves this rank's part of each layer to the device, which so never holds the whole model."""
    # Importing these takes most of a second, which an unsharded model need not wait for.
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    mesh = init_device_mesh(device.type, (ranks.size,))
    policy = MixedPrecisionPolicy(reduce_dtype=torch.float32)
    for module in (*layers, layers):
        sharded = fully_shard(module, mesh=mesh, mp_policy=policy)
        sharded.set_gradient_divide_factor(1.0)
        # Gloo has no other way to reduce.
        sharded.set_force_sum_reduction_for_comms(True)


def is_split(tensor: Tensor) -> bool:
    return hasattr(tensor, "placements")


def part(tensor: Any) -> Tensor:
    """What this rank holds of a weight or its gradient, in the same memory."""
    local: Tensor = tensor.detach().to_local() if is_split(tensor) else tensor
    return local


def cut(whole: Tensor, like: Tensor) -> Tensor:
    """This rank's part of values for the weight `like`. Anything of another shape is left as it is."""
    if not is_split(like) or whole.shape != like.shape:
        return whole
    rows = -(-len(whole) // ranks.size)
    return whole[ranks.rank * rows : (ranks.rank + 1) * rows]


def joined(values: Tensor, like: Any) -> Tensor:
    """Undoes `cut`, on the first rank's host. All must call it, and the others get only the shape."""
    whole = values.detach()
    if is_split(like) and whole.dim():
        layout = {"shape": like.shape, "stride": like.stride()}
        whole = type(like).from_local(whole, like.device_mesh, like.placements, **layout).full_tensor()
    return whole.to("meta" if ranks.rank else "cpu")
