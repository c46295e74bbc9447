import pytest
import torch

from voxelflex import PackedVoxelFlex
from voxelflex.octree import Tiling, build_octree
from voxelflex.packed import NODE_WEIGHT, code_tiling
from voxelflex.packing import GROUP, Packing
from voxelflex.profiles import profiles

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def grids(r):
    """Scattered cells, a plate, an empty shape, and the far corner alone."""
    grid = torch.zeros(4, r, r, r, dtype=torch.bool)
    grid[0] = torch.rand(r, r, r) < 0.01
    grid[1, 3:12, 5:14, r - 2] = grid[3, -1, -1, -1] = True
    return grid


def octree_of(grid, tiling):
    cells = grid.nonzero()
    return build_octree(cells[:, 1:], cells[:, 0], len(grid), tiling)


def small(resolution, code_size, **options):
    return PackedVoxelFlex(resolution, code_size, **{"width": 16, "leaf_width": 8, "stem_depth": 1} | options)


def numbers_for(packing, shares):
    """A batch whose shapes have these shares of their cells occupied."""
    occupied = torch.rand(len(shares), packing.cells) < torch.tensor(shares)[:, None]
    return torch.randn(len(shares), packing.cells, packing.channels).bfloat16(), occupied


@pytest.mark.parametrize("tiling", [Tiling(32, 0), Tiling(32, 1, 8), Tiling(48, 2, 8)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_profiles_count_the_cells_of_each_slice(tiling, dtype):
    grid = grids(tiling.resolution)
    grid[2, 8:16] = True
    counts = torch.stack([grid.sum(others) for others in [(2, 3), (1, 3), (1, 2)]], dim=1)
    torch.testing.assert_close(
        profiles(octree_of(grid, tiling), tiling, dtype), (counts / tiling.resolution).log1p()
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("size", "cells"), [(1, 1), (9, 1), (64, 8), (320, 64), (500, 27), (10**5, 8)])
def test_every_number_with_a_place_comes_back_from_a_16_bit_code(size, cells, device):
    packing = Packing.within(size, cells, home=7, channels=32)
    numbers, occupied = (x.to(device) for x in numbers_for(packing, [0, 0.1, 0.5, 0.9, 1]))
    groups = packing.allot(numbers, occupied)
    code = packing.pack(numbers, occupied, groups)
    assert code.shape[1] == packing.size <= size
    expected = packing.truncated(numbers, occupied, groups).float(), occupied
    torch.testing.assert_close(packing.unpack(code.half()), expected, rtol=0, atol=1e-6)


def test_no_place_stays_idle_while_a_cell_has_numbers_left():
    packing = Packing.within(512, 64, home=7, channels=64)
    numbers, occupied = numbers_for(packing, [0.2, 0.3, 0.6, 1])
    code = packing.pack(numbers, occupied, packing.allot(numbers, occupied))
    assert ((code[:, 64:] == 0).sum(1) < GROUP).all()


def test_a_cell_with_larger_numbers_gets_more_places():
    packing = Packing(cells=4, home=3, spare=6, groups=3)
    numbers = torch.tensor([1.0, 9.0, 100.0, 1.6]).view(1, 4, 1).expand(-1, -1, packing.channels)
    # The empty cell's 3 places and the 6 spare ones hold two groups.
    assert packing.allot(numbers, torch.tensor([[True, True, False, True]])).tolist() == [[0, 2, 0, 0]]


def test_a_code_that_the_encoder_did_not_write_gives_only_its_numbers_at_home():
    packing = Packing.within(512, 64, home=7, channels=32)
    numbers, occupied = numbers_for(packing, [0.3, 0.4])
    first, second = packing.pack(numbers, occupied, packing.allot(numbers, occupied))
    overdrawn = torch.cat([torch.full((64,), 1 + 2**-5), first[64:]])
    found, filled = packing.unpack(torch.stack([first.lerp(second, 0.1), torch.randn(512), overdrawn]))
    assert torch.equal(filled[0], occupied[0])
    assert not found[..., 7:].any()
    alone = occupied[0] & ~occupied[1]
    torch.testing.assert_close(found[0, alone, :7], 0.9 * numbers[0, alone, :7].float(), rtol=0, atol=0.03)


@pytest.mark.parametrize(
    ("resolution", "code_size", "expected"),
    [(16, 512, (4, 4)), (32, 512, (4, 4)), (64, 512, (4, 8)), (192, 13824, (12, 8)), (80, 512, (3, 8))],
)
def test_the_coarse_side_and_the_leaf(resolution, code_size, expected):
    tiling = code_tiling(resolution, code_size, 8)
    assert (tiling.side, tiling.leaf) == expected


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("resolution", "code_size"), [(16, 1), (16, 128), (32, 100), (48, 200), (48, 5000)])
def test_the_stored_code_decodes_to_what_training_optimises(resolution, code_size, device):
    model = small(resolution, code_size).to(device).eval()
    octree, seen = octree_of(grids(resolution).to(device), model.tiling), []
    model.decoder.register_forward_hook(lambda module, inputs, output: seen.append(output))
    loss, code = model.loss(octree), model.encode(octree)
    coordinates, _, logits = model.decode(code.half().float())
    assert code.shape[1] <= code_size
    torch.testing.assert_close(seen[1], seen[0], rtol=0, atol=5e-3)
    torch.testing.assert_close(loss, model.stem_up.loss(seen[1], octree, NODE_WEIGHT), rtol=1e-3, atol=0)
    assert 0 <= coordinates.min() <= coordinates.max() < resolution
    assert logits.isfinite().all()


@pytest.mark.parametrize("device", DEVICES)
def test_every_weight_gets_a_gradient_under_autocast(device):
    model = small(64, 512, excite=False).to(device)
    with torch.autocast(device, torch.bfloat16):
        loss = model.loss(octree_of(grids(64).to(device), model.tiling))
    loss.backward()
    assert [name for name, weight in model.named_parameters() if not weight.grad.abs().sum() > 0] == []


def test_a_shapes_code_does_not_depend_on_its_batch():
    model, grid = small(32, 512).eval(), grids(32)
    together = model.encode(octree_of(grid, model.tiling))
    alone = torch.cat([model.encode(octree_of(one[None], model.tiling)) for one in grid])
    torch.testing.assert_close(together, alone)


def test_compiling_changes_nothing():
    model = small(32, 512, depth=1)
    octree = octree_of(grids(32), model.tiling)
    torch.testing.assert_close(torch.compile(model.loss, backend="eager")(octree), model.loss(octree))


def test_a_diverged_network_gives_nan_rather_than_an_empty_shape():
    model = small(32, 512).eval()
    model.to_numbers.weight.data.fill_(torch.nan)
    assert model.decode(model.encode(octree_of(grids(32), model.tiling))).logits.isnan().any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_weights_of_any_precision_train_and_decode_a_16_bit_code(dtype):
    model = small(32, 512, depth=1).to(dtype)
    octree = octree_of(grids(32), model.tiling)
    model.loss(octree).backward()
    assert model.decode(model.encode(octree).half()).logits.isfinite().all()


def test_a_cell_outside_the_grid_is_refused():
    with pytest.raises(ValueError, match="from 0 to 31"):
        small(32, 512).octree(torch.tensor([[0, 32, 0]]), torch.tensor([0]), 1)
