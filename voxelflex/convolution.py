"""Grouped convolution and channel shuffle (section 3.1)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxelflex.options import TrunkOptions


def shuffle_order(channels: int, groups: int, kind: str) -> Tensor | None:
    """(channels,) which channel each place takes. None where a shuffle would mix nothing."""
    if kind == "none" or groups == 1:
        return None
    if kind == "fixed":
        return torch.arange(channels).view(groups, -1).T.flatten()
    return torch.randperm(channels)


class Convolution(nn.Module):
    """A grouped convolution, then a shuffle: (batch, inputs, n, n, n) -> (batch, outputs, m, m, m).

    `m` is `n / stride`, or `n * stride` if transposed. At stride 1 a transposed convolution is an
    ordinary one with its kernel flipped, so it runs as one.

    Gathering the output's channels is slow, so `options.fold` offers two equal ways round it. On a GPU,
    groups and shuffle become one dense weight. A CPU would pay for that weight's zeros, so there the
    groups stay, and the shuffle is a product with a permutation matrix.
    """

    order: Tensor | None

    def __init__(
        self,
        inputs: int,
        outputs: int,
        options: TrunkOptions,
        kernel: int = 3,
        stride: int = 1,
        groups: int = 1,
        transposed: bool = False,
        shuffled: bool = False,
        bias: float | None = None,
    ) -> None:
        super().__init__()
        self.inputs, self.stride, self.groups, self.margin = inputs, stride, groups, (kernel - 1) // 2
        self.transposed = transposed and stride > 1
        self.fold, self.replicate = options.fold, options.padding == "replicate"
        weight = torch.empty(outputs, inputs // groups, kernel, kernel, kernel)
        self.weight = nn.Parameter(nn.init.kaiming_uniform_(weight, a=5**0.5))
        self.bias = None if bias is None else nn.Parameter(torch.full((outputs,), float(bias)))
        self.register_buffer("order", shuffle_order(outputs, groups, options.shuffle) if shuffled else None)

    def forward(self, x: Tensor) -> Tensor:
        if self.groups > 1 and (not x.is_cpu if self.fold == "auto" else self.fold):
            return self.convolve(x, self.folded_weight(), groups=1)
        x = self.convolve(x, self.weight, self.groups)
        if self.order is None:
            return x
        if not self.fold:
            return x[:, self.order]
        permutation = torch.eye(len(self.order), dtype=x.dtype)[self.order]
        return F.linear(x.movedim(1, -1), permutation).movedim(-1, 1)

    def folded_weight(self) -> Tensor:
        """(outputs, inputs, k, k, k): zero between groups, its rows in shuffled order."""
        outputs, device = len(self.weight), self.weight.device
        rows = torch.arange(outputs, device=device) if self.order is None else self.order
        weight = self.weight if self.order is None else self.weight.index_select(0, rows)
        linked = rows[:, None] // (outputs // self.groups) == torch.arange(self.groups, device=device)
        dense = weight.movedim(1, -1)[..., None, :] * linked[:, None, None, None, :, None]
        return dense.flatten(-2).movedim(-1, 1)

    def convolve(self, x: Tensor, weight: Tensor, groups: int) -> Tensor:
        # Left to pad a grid smaller than its kernel, oneDNN returns garbage as the bf16 weight gradient.
        if self.transposed:
            weight = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)
            if x.shape[-1] == 1:
                grown = F.conv_transpose3d(x, weight, self.bias, self.stride, groups=groups)
                return grown[..., self.margin :, self.margin :, self.margin :]
            return F.conv_transpose3d(x, weight, self.bias, self.stride, self.margin, self.margin, groups)
        if self.margin and (self.replicate or x.shape[-1] < weight.shape[-1]):
            x = F.pad(x, (self.margin,) * 6, mode="replicate" if self.replicate else "constant")
            return F.conv3d(x, weight, self.bias, self.stride, groups=groups)
        return F.conv3d(x, weight, self.bias, self.stride, self.margin, groups=groups)

    def extra_repr(self) -> str:
        return (
            f"{self.inputs}, {len(self.weight)}, kernel={self.weight.shape[-1]}, stride={self.stride}, "
            f"groups={self.groups}, transposed={self.transposed}, shuffled={self.order is not None}"
        )
