#!/usr/bin/env bash
# Every GPU figure, one job at a time: the GPU tests, the side-by-side ratios, then the suites.
# Usage: tests/perf/gpu.sh MODELNET10_FOLDER [SUITE...]. It can be stopped and started again.
set -euo pipefail
data=$(realpath "${1:?usage: tests/perf/gpu.sh MODELNET10_FOLDER [SUITE...]}")
shift
cd "$(dirname "$0")/../.."
python -c "import sys, torch; sys.exit(0 if torch.cuda.is_available() else 'torch sees no GPU')"

python -m pytest -m gpu
python tests/perf/voxelflex_step.py
python tests/perf/dgcnn_step.py
python tests/perf/dgcnn_step.py --points 40000 --batch 2
python tests/perf/harness.py loop scoring --data "$data"
for suite in ${@:-modelnet10 frontier memory}; do
    python -m bench run "$suite" --set "datasets.modelnet10.path=$data" --out "results/gpu/$suite"
done
