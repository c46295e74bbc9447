"""Exact nearest neighbours inside each shape of a packed batch."""

import os
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from bench.ops.tiles import tiles
from bench.shapes import eager

MOST_PAIRS = 2**26
"""Distances that the portable search holds at once."""
LEAST_ROWS = 512
"""A GPU needs large tiles to be kept busy, so it prunes only shapes of 32,768 points or more."""

Search = Callable[[Tensor, Sequence[int], Tensor, Sequence[int], int], Tensor]


@eager
def nearest_neighbours(
    queries: Tensor, query_counts: Sequence[int], points: Tensor, point_counts: Sequence[int], k: int
) -> Tensor:
    """For each query, the `k` nearest points of its own shape, nearest first.

    queries: (n, d), shape after shape, with `query_counts` (on the host) rows each.
    points:  (m, d), likewise.
    returns: (n, k) int64 rows of `points`. A shape with fewer than `k` points repeats its farthest.

    Distances are Euclidean, in float32 whatever the autocast state. The choice among equally distant
    points is repeatable, but may differ between devices.
    """
    if queries.ndim != 2 or points.ndim != 2 or queries.shape[1] != points.shape[1]:
        raise ValueError(
            f"queries {tuple(queries.shape)} and points {tuple(points.shape)} must be (n, d), (m, d)"
        )
    if len(query_counts) != len(point_counts):
        raise ValueError(f"the queries are of {len(query_counts)} shapes, the points of {len(point_counts)}")
    if (sum(query_counts), sum(point_counts)) != (len(queries), len(points)):
        raise ValueError(f"the counts must add up to {len(queries)} queries and {len(points)} points")
    if any(asked and not held for asked, held in zip(query_counts, point_counts, strict=True)):
        raise ValueError("a shape has queries but no points")
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}")
    if not len(queries):
        return queries.new_empty((0, k), dtype=torch.int64)
    with torch.autocast(points.device.type, enabled=False):
        return _search_for(points.device)(queries.detach(), query_counts, points.detach(), point_counts, k)


def _search_for(device: torch.device) -> Search:
    # numba and Triton are slow to import, so each waits until it is needed.
    if device.type == "cpu":
        from bench.ops.neighbours_cpu import cpu_search

        return cpu_search
    if device.type == "cuda" and os.environ.get("BENCH_TRITON") == "1":
        from bench.ops.neighbours_triton import fused_search

        return fused_search
    return tiled_search


def tiled_search(
    queries: Tensor, query_counts: Sequence[int], points: Tensor, point_counts: Sequence[int], k: int
) -> Tensor:
    """The search for any device: a matrix product and `topk`, a tile of queries at a time."""
    found, first = queries.new_empty((len(queries), k), dtype=torch.int64), 0
    parts = (
        queries.split(list(query_counts)),
        points.split(list(point_counts)),
        found.split(list(query_counts)),
    )
    for asked, held, out in zip(*parts, strict=True):
        if len(asked):
            plan, centre = tiles(asked, held, k, LEAST_ROWS, MOST_PAIRS), held.float().mean(0)
            asked, held = asked - centre, held - centre
            norms = held.square().sum(1)
            if held.shape[1] <= 3:
                asked, held = _in_halves(asked, held)
            ranks = torch.arange(k, device=held.device).clamp(max=len(held) - 1)
            for tile in plan:
                rows, columns = (
                    x if isinstance(x, slice) else x.to(held.device, non_blocking=True) for x in tile
                )
                # A query's own norm is the same for all points, so it does not change their order.
                distances = torch.addmm(norms[columns], asked[rows], held[columns].T, alpha=-2)
                if k == 1:
                    nearest = distances.argmin(1, keepdim=True)
                else:
                    nearest = distances.topk(min(k, len(held)), largest=False).indices[:, ranks]
                out[rows] = first + (nearest if isinstance(columns, slice) else columns[nearest])
        first += len(held)
    return found


def _in_halves(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Rows four times as long with the same dot products, which TF32 then resolves to the finest cell."""
    a_high, b_high = a.bfloat16().float(), b.bfloat16().float()
    a_low, b_low = a - a_high, b - b_high
    return torch.cat([a_high, a_high, a_low, a_low], 1), torch.cat([b_high, b_low, b_high, b_low], 1)
