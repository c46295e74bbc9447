"""HD-VoxelFlex (Vozniak et al. 2024) as a plain torch library."""

from voxelflex.layout import depth_to_space, space_to_depth
from voxelflex.network import HDVoxelFlex
from voxelflex.octree import Octree
from voxelflex.options import Options, PackedOptions, SparseOptions
from voxelflex.packed import PackedVoxelFlex
from voxelflex.sparse import SparseVoxelFlex

__all__ = [
    "HDVoxelFlex",
    "Octree",
    "Options",
    "PackedOptions",
    "PackedVoxelFlex",
    "SparseOptions",
    "SparseVoxelFlex",
    "depth_to_space",
    "space_to_depth",
]
