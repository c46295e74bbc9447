"""Binary cross-entropies that make their gradient in the forward pass, and keep nothing else.

The logits are a network's largest tensor. torch's own loss keeps them and the labels in float32, and
makes more of that size, just when all the other activations are in memory too.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

CPU_CHUNK, GPU_CHUNK = 2**16, 2**24  # logits worked on at once


def smoothed_cross_entropy(logits: Tensor, target: Tensor, smoothing: float, weight: Tensor | None) -> Tensor:
    """The mean over cells, with labels moved to `smoothing / 2` and `1 - smoothing / 2`."""
    if torch.compiler.is_compiling() or weight is not None:
        return F.binary_cross_entropy_with_logits(logits.float(), _labels(target, smoothing), weight)
    return _Smoothed.apply(logits.movedim(1, -1), target.movedim(1, -1), smoothing) / logits.numel()


def listed_cross_entropy(logits: Tensor, places: Tensor, rows: int) -> Tensor:
    """The sum over the first `rows` of (n, k) logits, whose labels are 1 at the flat `places` and else 0."""
    return _Listed.apply(logits, places, rows)


class _KnownGradient(torch.autograd.Function):
    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, None, None]:
        if torch.is_grad_enabled():
            raise RuntimeError("this loss has no second derivative: take torch's own loss of the logits")
        return ctx.saved_tensors[0] * scale, None, None


class _Smoothed(_KnownGradient):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, target: Tensor, smoothing: float) -> Tensor:
        gradient, sums = logits.new_empty(logits.shape), []
        for part, truth, out in zip(*map(_chunks, (logits, target, gradient)), strict=True):
            x, labels = part.float(), _labels(truth, smoothing)
            out.copy_(x.sigmoid().sub_(labels))
            sums.append(_softplus(x).addcmul_(x, labels, value=-1).sum())
        ctx.save_for_backward(gradient)
        return torch.stack(sums).sum()


class _Listed(_KnownGradient):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, places: Tensor, rows: int) -> Tensor:
        # The chance of the wrong label keeps its digits in 16 bits, where `sigmoid(x) - 1` would not.
        wrong = logits.flatten().index_copy(0, places, -logits.flatten().index_select(0, places))
        total = torch.stack([_softplus(x.float()).sum() for x in _chunks(wrong.view_as(logits)[:rows])]).sum()
        gradient = wrong.sigmoid_().index_copy_(0, places, -wrong.index_select(0, places)).view_as(logits)
        gradient[rows:] = 0
        ctx.save_for_backward(gradient)
        return total


def _labels(target: Tensor, smoothing: float) -> Tensor:
    return target.float() * (1 - smoothing) + smoothing / 2


def _softplus(x: Tensor) -> Tensor:
    """torch's own takes a CPU ten times as long, for digits that no sum shows."""
    return x.relu().sub_(x.abs().sigmoid_().log_())


def _chunks(x: Tensor) -> tuple[Tensor, ...]:
    return x.flatten().split(CPU_CHUNK if x.is_cpu else GPU_CHUNK)
