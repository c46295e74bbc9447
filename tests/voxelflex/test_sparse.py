import pytest
import torch
from torch.nn import functional as F

from voxelflex import SparseVoxelFlex, depth_to_space, space_to_depth, sparse_stems
from voxelflex.octree import Tiling, padded


@pytest.fixture
def grid():
    """Scattered cells, a plate and an empty shape."""
    torch.manual_seed(0)
    grid = torch.zeros(3, 1, 32, 32, 32, dtype=torch.bool)
    grid[0] = torch.rand(32, 32, 32) < 0.002
    grid[1, 0, 3:20, 5:12, 30] = True
    return grid


def small(levels, resolution=32, **options):
    return SparseVoxelFlex(resolution, 64, width=8, leaf_width=4, depth=1, levels=levels, **options)


def octree_of(model, grid):
    cells = grid[:, 0].nonzero()
    return model.octree(cells[:, 1:], cells[:, 0], len(grid))


def everywhere(layer, x):
    return layer(x.movedim(1, -1)).movedim(-1, 1)


def dense_features(stem, grid):
    """The stem down, computed on every node and masked."""
    x, size = grid.float(), 1
    for stage in stem.stages:
        split = 4 if size == 1 else 2
        size *= split
        occupied = F.max_pool3d(grid.float(), size)
        x = everywhere(stage, space_to_depth(x, split)) * occupied
    return everywhere(stem.project, x) * occupied


def dense_logits(stem, x):
    """The stem up, computed on every node: a grid of conditional logits for each level."""
    grids = []
    for depth, split in enumerate([1, *stem.tiling.splits[1:]]):
        grids.append(depth_to_space(everywhere(stem.heads[depth], x), split))
        if depth < len(stem.stages):
            x = everywhere(stem.stages[depth], depth_to_space(everywhere(stem.splits[depth], x), split))
    return grids


@pytest.mark.parametrize("levels", [0, 1, 2])
def test_keys_number_the_cells_as_nested_space_to_depth_does(levels):
    tiling, numbers = Tiling(48, levels), torch.arange(2 * 48**3).view(2, 1, 48, 48, 48)
    nested = numbers
    for split in [4, *[2] * levels]:
        nested = space_to_depth(nested, split)
    owner, *coordinates = torch.unravel_index(nested.movedim(1, -1).flatten(), (2, 48, 48, 48))
    coordinates = torch.stack(coordinates, dim=1)
    assert torch.equal(tiling.keys(coordinates, owner), numbers.flatten())
    torch.testing.assert_close(tiling.cells(numbers.flatten()), (coordinates, owner))


@pytest.mark.parametrize("levels", [0, 1, 2])
def test_loss_and_gradients_equal_those_of_the_masked_dense_network(grid, levels):
    model, target = small(levels), grid.roll(1, 0)
    features = model.decoder(model.encoder(dense_features(model.stem_down, grid)))
    expected, parents = 0, torch.ones(3, 1, 1, 1, 1)
    for logits in dense_logits(model.stem_up, features):
        truth = F.max_pool3d(target.float(), 32 // logits.shape[-1])
        asked, parents = F.interpolate(parents, logits.shape[2:]), truth
        expected += F.binary_cross_entropy_with_logits(logits, truth, asked, reduction="sum") / target.sum()
    actual = model.loss(octree_of(model, grid), octree_of(model, target))
    torch.testing.assert_close(actual, expected)
    gradients = (torch.autograd.grad(loss, list(model.parameters())) for loss in (actual, expected))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("levels", [0, 1, 2])
@torch.no_grad()
def test_decoding_finds_every_cell_that_the_dense_network_finds_likely(levels):
    torch.manual_seed(0)
    model, code = small(levels, budget=32).eval(), torch.randn(2, 64)
    for head in model.stem_up.heads:
        head[-1].weight *= 5
    grids = dense_logits(model.stem_up, model.decoder(code))
    expected = sum(F.interpolate(F.logsigmoid(logits), 32) for logits in grids)[:, 0]
    likely = expected >= sparse_stems.LEAST_LOG_PROBABILITY
    assert 0 < likely.sum() < likely.numel()
    coordinates, owner, logits = model.decode(code)
    actual = torch.zeros_like(expected).index_put((owner, *coordinates.T), logits.sigmoid())
    torch.testing.assert_close(actual, expected.exp() * likely)


@torch.no_grad()
def test_a_decoder_sure_of_every_cell_keeps_to_its_budget_and_one_sure_of_none_gives_none():
    model = small(2, resolution=128, budget=3).eval()
    for bias, expected in [(200, 3 * 128**2), (-200, 0)]:
        for head in model.stem_up.heads:
            head[-1].bias.fill_(bias)
        _, owner, logits = model.decode(torch.zeros(2, 64))
        assert owner.bincount(minlength=2).tolist() == [expected] * 2
        assert logits.isfinite().all()


def test_a_batch_without_cells_trains(grid):
    model = small(1)
    assert model.loss(octree_of(model, grid & False)).isfinite()


def test_a_step_at_512_allocates_nothing_near_the_size_of_the_grid():
    model = SparseVoxelFlex(512, 4096, width=8, leaf_width=4, depth=1)
    line = torch.arange(512)[:, None].expand(-1, 3)
    with torch.profiler.profile(profile_memory=True, acc_events=True) as profile:
        model.loss(model.octree(line, torch.zeros(512, dtype=torch.long), 1)).backward()
    assert 0 < max(event.self_cpu_memory_usage for event in profile.events()) < 512**3 // 2


@pytest.mark.parametrize(
    ("resolution", "code_size", "side"),
    [(16, 128, 4), (32, 512, 8), (64, 512, 8), (128, 4096, 16), (192, 13824, 24), (512, 262144, 32)],
)
def test_the_side_at_which_the_trunk_starts(resolution, code_size, side):
    assert SparseVoxelFlex(resolution, code_size, width=8).tiling.side == side


@pytest.mark.parametrize("tiling", [Tiling(48, 1, 8), Tiling(48, 2, 8), Tiling(16, 0)])
def test_keys_of_numbered_cells_lead_back_to_them_even_if_the_coarse_grid_overhangs(tiling):
    r = tiling.resolution
    cells, owner = torch.arange(r**3), torch.arange(r**3) % 3
    coordinates, keys = torch.stack(torch.unravel_index(cells, (r, r, r)), dim=1), tiling.keys(cells, owner)
    assert torch.equal(keys, tiling.keys(coordinates, owner))
    torch.testing.assert_close(tiling.cells(keys), (coordinates, owner))


def test_padding_adds_at_most_an_eighth_and_leaves_few_sizes():
    counts = range(1024, 2048)
    assert all(count <= padded(count) <= count * 9 / 8 for count in counts)
    assert len(set(map(padded, counts))) == 9
