import pytest
import torch
from torch.nn import functional as F

from voxelflex import losses


@pytest.fixture(autouse=True)
def several_chunks(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(losses, "CPU_CHUNK", 50)


def assert_same(actual, expected, logits, **tolerance):
    torch.testing.assert_close(actual, expected, rtol=1e-5, atol=1e-5)
    torch.testing.assert_close(
        *(torch.autograd.grad(3 * loss, logits) for loss in (actual, expected)), **tolerance
    )


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
def test_the_smoothed_loss_is_torchs(layout):
    logits = (30 * torch.randn(2, 8, 3, 3, 3)).contiguous(memory_format=layout).requires_grad_()
    target = torch.rand(2, 8, 3, 3, 3) < 0.3
    expected = F.binary_cross_entropy_with_logits(logits, target * 0.8 + 0.1)
    assert_same(losses.smoothed_cross_entropy(logits, target, 0.2, None), expected, logits)


@pytest.mark.parametrize("rows", [0, 9, 12])
def test_the_listed_loss_is_torchs_on_the_rows_that_count(rows):
    logits, labels = (30 * torch.randn(12, 16)).requires_grad_(), torch.rand(rows, 16) < 0.3
    expected = F.binary_cross_entropy_with_logits(logits[:rows], labels.float(), reduction="sum")
    assert_same(losses.listed_cross_entropy(logits, labels.flatten().nonzero()[:, 0], rows), expected, logits)


def test_a_cell_that_is_nearly_certain_still_has_a_gradient_in_bfloat16():
    logits = torch.tensor([[9.0, -9.0]], dtype=torch.bfloat16, requires_grad=True)
    losses.listed_cross_entropy(logits, torch.tensor([0]), 1).backward()
    assert logits.grad[0].tolist() == pytest.approx([-1.234e-4, 1.234e-4], rel=0.01)


def test_only_the_gradient_is_kept_and_in_the_logits_own_precision():
    logits, saved = torch.randn(2, 8, 3, 3, 3).bfloat16().requires_grad_(), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        losses.smoothed_cross_entropy(logits, logits > 0, 0.2, None)
    assert [t.nbytes for t in saved] == [logits.nbytes]


def test_a_second_derivative_is_refused_rather_than_zero():
    logits = torch.randn(1, 1, 2, 2, 2, requires_grad=True)
    with pytest.raises(RuntimeError, match="second derivative"):
        torch.autograd.grad(
            losses.smoothed_cross_entropy(logits, logits > 0, 0, None), logits, create_graph=True
        )
