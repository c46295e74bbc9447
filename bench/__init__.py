"""A fair, traceable benchmark of 3D shape representations.

Names are imported on first use, so that the command line starts without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.data.voxelize import voxelize as voxelize
    from bench.errors import InputError as InputError
    from bench.metrics.cells import score as score
    from bench.model import Model as Model
    from bench.model import Setting as Setting
    from bench.ops.chamfer import chamfer_loss as chamfer_loss
    from bench.ops.neighbours import nearest_neighbours as nearest_neighbours
    from bench.ops.views import Scan as Scan
    from bench.ops.views import Views as Views
    from bench.ops.views import cameras_at as cameras_at
    from bench.ops.views import render as render
    from bench.phases import Descent as Descent
    from bench.phases import Fit as Fit
    from bench.phases import Objective as Objective
    from bench.phases import Phase as Phase
    from bench.running.sweep import run as run
    from bench.shapes import Batch as Batch
    from bench.shapes import Prediction as Prediction
    from bench.shapes import Shapes as Shapes
    from bench.shapes import eager as eager
    from bench.trained import load as load

__version__ = "0.2.0"

_HOMES = {
    "Batch": "shapes",
    "Descent": "phases",
    "Fit": "phases",
    "InputError": "errors",
    "Model": "model",
    "Objective": "phases",
    "Phase": "phases",
    "Prediction": "shapes",
    "Scan": "ops.views",
    "Setting": "model",
    "Shapes": "shapes",
    "Views": "ops.views",
    "cameras_at": "ops.views",
    "chamfer_loss": "ops.chamfer",
    "eager": "shapes",
    "load": "trained",
    "nearest_neighbours": "ops.neighbours",
    "render": "ops.views",
    "run": "running.sweep",
    "score": "metrics.cells",
    "voxelize": "data.voxelize",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"bench.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
