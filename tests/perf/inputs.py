"""Seconds for each public function, on small inputs and on large ones of kinds that nothing was tuned on.

python tests/perf/inputs.py [files] [scoring] [neighbours] [views] [folders]

Where a library does the same job, its time is beside ours. Run it on an idle machine.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import trimesh
from scipy.spatial import cKDTree

import bench
from bench.measuring.heap import keep_freed_memory

RANDOM = np.random.default_rng(0)


def seconds(function):
    """The second call's, if the first was short enough to be mostly imports and compiled kernels."""
    for _ in range(2):
        began = time.perf_counter()
        function()
        if (took := time.perf_counter() - began) > 5:
            break
    return took


def show(what, ours, **others):
    took = seconds(ours)
    beside = [
        f"{name} {(theirs := seconds(f)):.3g} s, {theirs / took:.1f} times" for name, f in others.items()
    ]
    print(f"{what:<62}{took:8.3g} s   {'; '.join(beside)}", flush=True)


def on_a_sphere(count):
    points = RANDOM.normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def shell(r):
    squares = np.linspace(-1, 1, r, dtype=np.float32) ** 2
    return abs(np.sqrt(squares[:, None, None] + squares[:, None] + squares) - 0.9) < 1.5 / r


def files(folder):
    """Ours reads and voxelises; trimesh only reads."""
    meshes = {"a box": trimesh.creation.box(), "1.3M triangles": trimesh.creation.icosphere(8)}
    paths = {}
    for name, mesh in meshes.items():
        for suffix in ("off", "obj", "ply", "stl") if len(mesh.faces) > 12 else ("off",):
            mesh.export(paths.setdefault(f"{name}, {suffix}", folder / f"{len(paths)}.{suffix}"))
    points = on_a_sphere(3 * 10**6)
    trimesh.PointCloud(points).export(paths.setdefault("3M points, ply", folder / "scan.ply"))
    np.savetxt(paths.setdefault("3M points, xyz", folder / "scan.xyz"), points, "%.6f")
    for name, path in paths.items():
        show(
            f"voxelize at {(r := 32 if 'box' in name else 512)}³: {name}",
            lambda path=path, r=r: bench.voxelize(path, r),
            trimesh=lambda path=path: trimesh.load(path, process=False),
        )


def scoring(folder):
    corner = np.zeros((256,) * 3, bool)
    corner[0, 0, 0] = True
    pairs = {
        "shells at 32³": (np.roll(shell(32), 1, 0), shell(32)),
        "shells at 512³": (np.roll(shell(512), 1, 0), shell(512)),
        "noise against a shell at 128³": (RANDOM.random((128,) * 3) < 0.02, shell(128)),
        "a full grid against a shell at 64³": (np.ones((64,) * 3, bool), shell(64)),
        "one cell against a shell at 256³": (corner, shell(256)),
    }
    for name, grids in pairs.items():

        def trees(grids=grids):
            a, b = map(np.argwhere, grids)
            return cKDTree(a).query(b), cKDTree(b).query(a)

        show(f"score: {name}", lambda grids=grids: bench.score(*grids), cKDTree=trees)


def neighbours(folder):
    def textbook(x, counts):
        return [
            torch.cdist(rows, part).topk(20, largest=False)
            for part in x.split(counts)
            for rows in part.split(2048)
        ]

    def trees(x, counts):
        return [cKDTree(part).query(part, 20) for part in x.split(counts)]

    for shapes, count in ((2000, 30), (1, 500_000)):
        x, counts = torch.from_numpy(on_a_sphere(shapes * count)).float(), [count] * shapes
        show(
            f"nearest_neighbours in space: {shapes} × {count:,}",
            lambda x=x, c=counts: bench.nearest_neighbours(x, c, x, c, 20),
            cKDTree=lambda x=x, c=counts: trees(x, c),
        )
        moved = (x + torch.randn_like(x) / 100).requires_grad_()
        show(
            f"chamfer_loss and its gradient: {shapes} × {count:,}",
            lambda x=x, y=moved, c=counts: bench.chamfer_loss(y, c, x, c).backward(),
        )
    smooth = (torch.from_numpy(on_a_sphere(30_000)).float() @ torch.randn(3, 64)).sin()
    for name, x, counts in (
        ("2000 × 30", torch.randn(60_000, 64), [30] * 2000),
        ("30,000 of a surface", smooth, [30_000]),
        ("30,000 of noise", torch.randn(30_000, 64), [30_000]),
    ):
        show(
            f"nearest_neighbours among 64 features: {name}",
            lambda x=x, c=counts: bench.nearest_neighbours(x, c, x, c, 20),
            cdist=lambda x=x, c=counts: textbook(x, c),
        )


def views(folder):
    cameras = bench.cameras_at(torch.arange(0, 360, 30), torch.full((12,), 30), up=2)
    for r, batch in ((16, 256), (256, 1)):
        grids = torch.from_numpy(shell(r)).expand(batch, -1, -1, -1)
        shapes, size = bench.Shapes.from_dense(grids), f"{batch} × {r}³"
        points, owner = shapes.points(), shapes.owner
        show(f"render, 12 views: {size}", lambda s=shapes, r=r: bench.render(s, cameras, int(2.5 * r)))
        show(f"Shapes.from_dense: {size}", lambda g=grids: bench.Shapes.from_dense(g))
        show(f"Shapes.from_points: {size}", lambda a=(points, owner, batch, r): bench.Shapes.from_points(*a))
        show(f"Shapes.blocks: {size}", lambda s=shapes: s.blocks(4))


def folders(folder):
    """A run from an empty cache, in which reading the files is nearly all the work."""
    os.environ["BENCH_CACHE"] = str(folder / "cache")
    for count in (20, 20_000):
        data = folder / f"boxes{count}"
        for number in range(count):
            path = data / f"class{number % 2}" / f"{number}.off"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(trimesh.creation.box(RANDOM.random(3) + 0.1).export(file_type="off"))
        config = {"datasets": [{"name": "boxes", "path": str(data)}], "models": "mean-shape"}
        out, began = folder / f"run{count}", time.perf_counter()
        bench.run(config | {"tasks": "reconstruction", "resolutions": 32}, out)
        print(f"{f'run: {count:,} tiny meshes':<62}{time.perf_counter() - began:8.3f} s", flush=True)
        show("load from that run", lambda out=out: bench.load(out, "mean-shape"))


def main():
    parts = {part.__name__: part for part in (files, scoring, neighbours, views, folders)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    keep_freed_memory()  # as in a job
    print(f"{torch.get_num_threads()} threads, torch {torch.__version__}")
    for name in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
