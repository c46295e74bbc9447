import copy
from itertools import product

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from voxelflex import Options, depth_to_space, space_to_depth
from voxelflex.activations import activation
from voxelflex.convolution import Convolution, shuffle_order
from voxelflex.layers import Excitation, Preactivated, StochasticDepth


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_space_to_depth_gives_each_cell_of_a_block_its_own_channels():
    x = torch.randn(2, 3, 4, 4, 4)
    expected = torch.cat([x[..., i::2, j::2, k::2] for i, j, k in product(range(2), repeat=3)], dim=1)
    assert torch.equal(space_to_depth(x, 2), expected)
    assert torch.equal(depth_to_space(expected, 2), x)
    assert space_to_depth(x, 2).is_contiguous(memory_format=torch.channels_last_3d)


def test_the_fixed_shuffle_is_shufflenets():
    x = torch.randn(1, 12, 2, 2)
    assert torch.equal(x[:, shuffle_order(12, 3, "fixed")], F.channel_shuffle(x, 3))


def test_a_random_shuffle_is_a_new_permutation_each_time():
    first, second = shuffle_order(32, 4, "random"), shuffle_order(32, 4, "random")
    assert sorted(first.tolist()) == list(range(32))
    assert not torch.equal(first, second)


@pytest.mark.parametrize("fold", [False, True, "auto"])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(("stride", "transposed"), [(1, False), (2, False), (2, True)])
def test_a_convolution_equals_one_per_group_and_a_gather(fold, shuffled, stride, transposed):
    layer = Convolution(
        8, 12, Options(fold=fold), stride=stride, groups=4, transposed=transposed, shuffled=shuffled
    ).double()
    x = torch.randn(2, 8, 4, 4, 4, dtype=torch.float64, requires_grad=True)
    groups = [
        F.conv_transpose3d(part, weight.transpose(0, 1), stride=2, padding=1, output_padding=1)
        if transposed
        else F.conv3d(part, weight, stride=stride, padding=1)
        for part, weight in zip(x.chunk(4, 1), layer.weight.chunk(4), strict=True)
    ]
    expected = torch.cat(groups, dim=1)[:, layer.order if shuffled else slice(None)]
    actual, probe = layer(x), torch.randn_like(expected)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, [x, layer.weight], probe) for y in (actual, expected))
    )


@pytest.mark.parametrize(("side", "stride", "transposed"), [(2, 1, False), (1, 2, False), (1, 2, True)])
def test_bf16_gradients_are_right_on_a_grid_smaller_than_the_kernel(side, stride, transposed):
    layer = Convolution(16, 16, Options(), stride=stride, transposed=transposed)
    x = torch.randn(8, 16, side, side, side)
    assert layer(x).shape[-1] == (2 if transposed else side)
    with torch.autocast("cpu", torch.bfloat16):
        halved = layer(x)
    gradients = (torch.autograd.grad(y.sum(), layer.weight) for y in (halved, layer(x)))
    torch.testing.assert_close(*gradients, atol=0.2, rtol=0.02)


def test_replicate_padding_keeps_a_constant_grid_constant():
    y = Convolution(2, 1, Options(padding="replicate"))(torch.ones(1, 2, 3, 3, 3))
    torch.testing.assert_close(y, y[..., 1, 1, 1].expand(1, 1, 3, 3, 3))


@pytest.mark.parametrize("recompute", [False, True])
def test_preactivation_equals_torchs_layers_in_values_gradients_and_statistics(recompute):
    layer = Preactivated(4, 6, Options(recompute=recompute))
    plain = nn.Sequential(nn.BatchNorm3d(4), nn.LeakyReLU(0.85), nn.Conv3d(4, 6, 3, padding=1, bias=False))
    plain[2].weight = copy.deepcopy(layer.convolution.weight)
    x, probe = (torch.randn(2, 4, 3, 3, 3) + 1).requires_grad_(), torch.randn(2, 6, 3, 3, 3)
    torch.testing.assert_close(
        *(torch.autograd.grad(net(x), [x, *net.parameters()], probe) for net in (layer, plain))
    )
    torch.testing.assert_close(layer.eval()(x), plain.eval()(x))


@pytest.mark.parametrize(("recompute", "activations"), [(False, 2), (True, 1)])
def test_recomputation_keeps_one_grid_and_convolves_once(recompute, activations):
    layer, x = (
        Preactivated(4, 4, Options(recompute=recompute)),
        torch.randn(2, 4, 5, 5, 5, requires_grad=True),
    )
    saved, calls = [], []
    layer.convolution.register_forward_hook(lambda *_: calls.append(1))
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        y = layer(x)
    y.sum().backward()
    assert len({t.data_ptr() for t in saved if t.shape == x.shape}) == activations
    assert len(calls) == 1


def test_excitation_gates_on_the_channel_means():
    layer, x = Excitation(16), torch.randn(2, 16, 3, 3, 3)
    first, _, second, _ = layer.gate
    expected = second(first(F.adaptive_avg_pool3d(x, 1).flatten(1)).clamp(min=0)).sigmoid()
    torch.testing.assert_close(layer(x).flatten(1), expected)


@pytest.mark.parametrize("survival", [0.8, 0.2])
def test_stochastic_depth_drops_whole_shapes_in_training_only(survival):
    layer, x = StochasticDepth(survival), torch.ones(4000, 2, 1, 1, 1)
    y = layer(x).flatten(1)
    assert torch.equal(y[:, 0], y[:, 1])
    assert y.unique().tolist() == pytest.approx([0, 1 / survival])
    assert (y > 0).float().mean() == pytest.approx(survival, abs=0.03)
    assert torch.equal(layer.eval()(x), x)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [-1.7, 1]),
        ({"slope": 0}, [0, 1]),
        ({"activation": "prelu"}, [-1.7, 1]),
        ({"activation": "channel-prelu"}, [-1.7, 1]),
        ({"activation": "swish"}, [-0.2384, 0.7311]),
        ({"activation": "learned-swish", "beta": 0.05}, [-0.9500, 0.5125]),
        ({"activation": "selu"}, [-1.5202, 1.0507]),
        ({"activation": "sigmoid"}, [0.1192, 0.7311]),
        ({"activation": "hard-sigmoid"}, [1 / 6, 4 / 6]),
        ({"activation": "bent"}, [-1.5 * 0.85 - 0.5 * 1.4, 0.85]),
    ],
)
def test_activations_at_minus_two_and_one(options, expected):
    y = activation(2, Options(**options))(torch.tensor([[-2.0, 1.0]]))
    assert y[0].tolist() == pytest.approx(expected, abs=1e-4)
