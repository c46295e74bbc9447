"""HD-VoxelFlex's trunk between sparse stems: no grid at full resolution is ever made."""

from typing import Any

import torch
from torch import Tensor, nn

from voxelflex.octree import LEAF, Octree, Tiling, build_octree
from voxelflex.options import SparseOptions
from voxelflex.sparse_stems import Candidates, SparseStemDown, SparseStemUp
from voxelflex.trunk import Decoder, Encoder, check_sizes, plan

MOST_LEVELS = 2
LARGEST_TRUNK_SIDE = 32


class SparseVoxelFlex(nn.Module):
    """An autoencoder of occupied cells. The keyword arguments are the fields of `SparseOptions`.

    The stems' sizes follow the number of cells, so `torch.compile` takes only the trunk.
    With `decoder=False` only the encoder is built, to put under a classifier.
    """

    def __init__(self, resolution: int, code_size: int = 512, decoder: bool = True, **options: Any) -> None:
        super().__init__()
        check_sizes(resolution, code_size)
        self.options = SparseOptions(**options)
        self.tiling = Tiling(resolution, sparse_levels(resolution, code_size, self.options))
        self.stem_down = SparseStemDown(self.tiling, self.options)
        self.encoder = Encoder(self.tiling.side, code_size, self.options)
        if decoder:
            self.decoder = Decoder(self.tiling.side, code_size, self.options)
            self.stem_up = SparseStemUp(self.tiling, self.options)

    def octree(self, coordinates: Tensor, owner: Tensor, batch: int) -> Octree:
        """The input: from distinct occupied cells, and the (n,) shape of `batch` that each is in.

        The cells are (n, 3) coordinates, or (n,) numbers `(x * r + y) * r + z`.
        """
        return torch.compiler.disable(build_octree)(coordinates, owner, batch, self.tiling)

    def encode(self, octree: Octree) -> Tensor:
        """The code: (batch, at most code_size)."""
        return self.encoder(torch.compiler.disable(self.stem_down.forward)(octree))

    def decode(self, code: Tensor) -> Candidates:
        """The cells that may be occupied, with their logits."""
        return torch.compiler.disable(self.stem_up.forward)(self.decoder(code))

    def loss(self, octree: Octree, target: Octree | None = None) -> Tensor:
        """Negative log-likelihood of `target`, by default the input itself, per occupied cell."""
        features = self.decoder(self.encode(octree))
        return torch.compiler.disable(self.stem_up.loss)(features, target or octree)


def sparse_levels(resolution: int, code_size: int, options: SparseOptions) -> int:
    """Enough to start the trunk one stage above the code, at a side of at most 32 where possible."""
    if options.levels != "auto":
        return options.levels
    stages = plan(resolution // LEAF, code_size, options)
    too_large = sum(stage.side > LARGEST_TRUNK_SIDE for stage in stages[:-1])
    above_code = len(stages) - (2 if options.code == "spatial" else 3)
    return min(max(above_code, too_large), MOST_LEVELS)
