"""The shortcut and projected shortcut blocks of Figure 5, down and up."""

from math import gcd

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxelflex.layers import Apply, Excitation, Preactivated, Projection, StochasticDepth, without_copy
from voxelflex.layout import depth_to_space, pad_to_even, space_to_depth
from voxelflex.options import TrunkOptions

KERNELS = {0: (3, 3), 1: (3, 3, 1), 2: (1, 3, 1)}


class ResidualPath(nn.Module):
    """Pre-activated grouped convolutions, shuffled after the first; then SE and stochastic depth.

    The stride is on the last 3×3×3 convolution going down, and on the first going up.
    """

    def __init__(
        self, inputs: int, outputs: int, options: TrunkOptions, stride: int = 1, up: bool = False
    ) -> None:
        super().__init__()
        kernels = KERNELS[options.pointwise]
        wide = [position for position, kernel in enumerate(kernels) if kernel == 3]
        strided = wide[0] if up else wide[-1]
        inner = max(inputs, outputs) // 4 if options.pointwise == 2 else min(inputs, outputs)
        widths = [inputs, *[inner] * (len(kernels) - 1), outputs]
        self.convolutions = nn.Sequential()
        for position, kernel in enumerate(kernels):
            before, after = widths[position : position + 2]
            groups = gcd(before, after, before if options.groups == "depthwise" else options.groups)
            self.convolutions.append(
                Preactivated(
                    before,
                    after,
                    options,
                    kernel=kernel,
                    stride=stride if position == strided else 1,
                    groups=groups if kernel == 3 or options.group_pointwise else 1,
                    transposed=up,
                    shuffled=position == 0,
                )
            )
        self.excitation = Excitation(outputs) if options.excite else None
        self.stochastic_depth = StochasticDepth(options.survival)

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        """The path's output, added to `skip`. A path with no skip beside it is never dropped."""
        x = self.convolutions(x)
        gate = self.excitation(x) if self.excitation else None
        if skip is None:
            return x if gate is None else x * gate
        if gate is None:
            return skip + self.stochastic_depth(x)
        # Dropping the gate drops the path, and spares a pass over the grid.
        return torch.addcmul(skip, x, self.stochastic_depth(gate))


class ShortcutBlock(nn.Module):
    """Keeps the shape: (batch, channels, n, n, n) in and out. The same down and up."""

    def __init__(self, channels: int, options: TrunkOptions) -> None:
        super().__init__()
        self.path = ResidualPath(channels, channels, options)
        self.residual = options.residual

    def forward(self, x: Tensor) -> Tensor:
        return self.path(x, skip=x if self.residual else None)


class ProjectedBlock(nn.Module):
    """Halves the side, or doubles it if `up`: (batch, inputs, n, n, n) -> (batch, outputs, m, m, m)."""

    def __init__(self, inputs: int, outputs: int, options: TrunkOptions, up: bool = False) -> None:
        super().__init__()
        kind = options.skip if options.residual else "none"
        self.carried = min(inputs, outputs // 2) if kind == "concatenate" else 0
        self.path = ResidualPath(inputs, outputs - self.carried, options, stride=2, up=up)
        self.skip = None if kind == "none" else (skip_up if up else skip_down)(kind, inputs, outputs, options)
        self.copies = options.recompute and kind == "3dvox" and not up

    def forward(self, x: Tensor) -> Tensor:
        if self.skip is None:
            return self.path(x)
        if self.carried:
            return torch.cat([self.skip(x[:, : self.carried]).to(x.dtype), self.path(x)], dim=1)
        return self.path(x, skip=without_copy(self.skip, x, self.copies and self.training))


def skip_down(kind: str, inputs: int, outputs: int, options: TrunkOptions) -> nn.Module:
    """3DVox is s2d → bn → act → k1. The other kinds are those that Table 2 compares it with."""
    if kind == "3dvox":
        project = Projection(8 * inputs, outputs, options)
        return nn.Sequential(Apply(pad_to_even), Apply(space_to_depth, size=2), project)
    pool = nn.Sequential(Apply(pad_to_even), Apply(average))
    return pool.append(Projection(inputs, outputs, options)) if kind == "pool" else pool


def skip_up(kind: str, inputs: int, outputs: int, options: TrunkOptions) -> nn.Module:
    """3DVox is bn → act → k1 → d2s. The other kinds repeat each cell."""
    if kind == "3dvox":
        project = Projection(inputs, 8 * outputs, options)
        return nn.Sequential(project, Apply(depth_to_space, size=2))
    repeat = Apply(F.interpolate, scale_factor=2)
    return nn.Sequential(Projection(inputs, outputs, options), repeat) if kind == "pool" else repeat


def average(x: Tensor) -> Tensor:
    """2×2×2 average pooling. torch's own has no bf16 kernel for the CPU."""
    return space_to_depth(x, 2).unflatten(1, (8, -1)).mean(1)
