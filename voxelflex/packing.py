"""A spatial code whose empty cells lend their numbers to the occupied ones.

Most cells of a code's grid are empty, and a flat wall needs fewer numbers than a corner does. So each
occupied cell keeps its first numbers at home, and its further ones, in groups, fill the empty cells'
places. A header for each cell says how many groups it has. Every number is a plain real one: no bits are
packed.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

GROUP = 4
HEADER_STEP = 2**-7  # a header is 0, or 1 plus this for each group: exact in 16 bits
MOST_GROUPS = 255
LENT_SCALE = 2**-4  # a lent number has no fixed place, so it should weigh little in a distance between codes


@dataclass(frozen=True)
class Packing:
    """The layout: `cells` headers, `home` places for each cell, then `spare` places that belong to none."""

    cells: int
    home: int
    spare: int
    groups: int  # that a cell can have

    @classmethod
    def within(cls, size: int, cells: int, home: int, channels: int) -> "Packing":
        """At most `size` numbers in all; of a cell's own, at most `home` at home and about `channels`."""
        home = min(home, size // cells - 1, channels)
        groups = min(max(1, (channels - home) // GROUP), MOST_GROUPS)
        return cls(cells, home, min(size - cells * (1 + home), cells * groups * GROUP), groups)

    @property
    def size(self) -> int:
        return self.cells * (1 + self.home) + self.spare

    @property
    def channels(self) -> int:
        return self.home + self.groups * GROUP

    @torch.no_grad()
    def allot(self, numbers: Tensor, occupied: Tensor) -> Tensor:
        """(batch, cells) groups for each cell, from (batch, cells, channels) and (batch, cells) bool.

        The places go to the largest groups, with later ones marked down. Leaving out small numbers changes
        little, so the network learns to make them large where they matter.
        """
        sizes = torch.linalg.vector_norm(numbers[..., self.home :].unflatten(2, (-1, GROUP)).float(), dim=3)
        sizes *= torch.arange(1, self.groups + 1, device=sizes.device).rsqrt()
        most = min(self.cells * self.groups, (self.size - self.cells) // GROUP)
        largest = sizes.masked_fill_(~occupied[..., None], -1).flatten(1).topk(most).indices
        granted = torch.arange(most, device=sizes.device) < self._free(occupied).sum(1, keepdim=True) // GROUP
        groups = torch.zeros_like(occupied, dtype=torch.long)
        return groups.scatter_add_(1, largest // self.groups, granted.long()) * occupied

    def truncated(self, numbers: Tensor, occupied: Tensor, groups: Tensor) -> Tensor:
        """`numbers` with zeros for those that have no place: what `unpack` gives back."""
        kept = (self.home + GROUP * groups) * occupied
        return numbers * (torch.arange(self.channels, device=kept.device) < kept[..., None])

    def pack(self, numbers: Tensor, occupied: Tensor, groups: Tensor) -> Tensor:
        """(batch, size) float32."""
        numbers = self.truncated(numbers, occupied, groups).float()
        places = F.pad(numbers[..., : self.home].flatten(1), (0, self.spare))
        lent, borrowed = self._loans(occupied, groups)
        places = places.masked_scatter(lent, numbers[..., self.home :][borrowed] * LENT_SCALE)
        return torch.cat([_headers(occupied, groups), places], dim=1)

    def unpack(self, code: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, cells, channels) numbers, and (batch, cells) which cells are occupied.

        Only headers that `pack` could have written say where the lent numbers are. Any other code, such as
        a sample or a blend of two, gives its numbers at home alone.
        """
        headers, places = code.float().split([self.cells, self.size - self.cells], dim=1)
        occupied = ~(headers < 0.5)
        groups = ((headers - 1) / HEADER_STEP).nan_to_num().round().clamp(0, self.groups).long() * occupied
        exact = (headers == _headers(occupied, groups)).all(1)
        groups *= (exact & (groups.sum(1) * GROUP <= self._free(occupied).sum(1)))[:, None]
        lent, borrowed = self._loans(occupied, groups)
        further = places.new_zeros(borrowed.shape).masked_scatter(borrowed, places[lent] / LENT_SCALE)
        at_home = places[:, : self.cells * self.home].unflatten(1, (self.cells, self.home))
        return torch.cat([at_home * occupied[..., None], further], dim=2), occupied

    def _free(self, occupied: Tensor) -> Tensor:
        """(batch, places) bool."""
        empty = (~occupied)[..., None].expand(-1, -1, self.home)
        return F.pad(empty.flatten(1), (0, self.spare), value=True)

    def _loans(self, occupied: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
        """Which places hold lent numbers, and which of the cells' further numbers those are, in order."""
        free, counts = self._free(occupied), groups * GROUP
        borrowed = torch.arange(self.groups * GROUP, device=groups.device) < counts[..., None]
        return free & (free.cumsum(1) <= counts.sum(1, keepdim=True)), borrowed


def _headers(occupied: Tensor, groups: Tensor) -> Tensor:
    return (1 + groups * HEADER_STEP) * occupied
