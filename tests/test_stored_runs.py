"""Run folders that a release stored must open whole in every later one. Never regenerate tests/stored/."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

import bench
from bench.data.config import DatasetConfig
from bench.data.prepare import prepare
from bench.data.split import Split
from bench.folder import RunFolder
from bench.records import write_record
from bench.report.frame import results_frame
from bench.training.engine import Engine
from bench.training.feed import Feed
from bench.training.workloads import AUTOENCODER, CLASSIFIER

STORED = sorted(Path(__file__).with_name("stored").iterdir())
PUBLISHED = sorted(Path(__file__).parents[1].glob("results/published/*/records"))


@pytest.mark.parametrize("run", STORED, ids=lambda run: run.name)
def test_stored_weights_still_give_their_recorded_score(run):
    data, cpu = prepare(DatasetConfig(name="shapes", limit=2), [16], with_test=False), torch.device("cpu")
    records = RunFolder(run).read_records()
    assert records
    for record in records:
        workload = CLASSIFIER if record.job.workload == "classifier" else AUTOENCODER
        model = bench.load(run, record.job.model, workload=workload.name)
        with Engine(cpu).evaluating(model):
            score = workload.validate(model, Feed(Split.open(data.path("validation", 16)), workload, 4, cpu))
        assert score == pytest.approx(record.training.validation, abs=0.1), record.job.model


def test_a_stored_plugin_that_builds_on_the_tuned_model_keeps_its_spatial_code(tmp_path):
    run = RunFolder(shutil.copytree(Path(__file__).with_name("stored") / "format-1-tuned", tmp_path / "run"))
    record = next(record for record in run.read_records() if record.job.model == "voxelflex-tuned")
    source = "from baselines.voxelflex_tuned import VoxelFlexTuned\nclass Mine(VoxelFlexTuned): pass\n"
    run.plugin(record.job).mkdir(parents=True)
    (run.plugin(record.job) / "mine.py").write_text(source)
    record.job.source = "mine.py:Mine"
    write_record(run.record(record.job), record)
    assert bench.load(run.path, "voxelflex-tuned").network.options.code == "spatial"


@pytest.mark.parametrize("records", PUBLISHED, ids=lambda records: records.parent.name)
def test_every_published_figure_is_its_records(records):
    rebuilt, published = (
        results_frame(RunFolder(records.parent).read_records()),
        pd.read_csv(records.parent / "results.csv"),
    )
    assert published.job.astype(str).tolist() == rebuilt.job.tolist()
    pd.testing.assert_series_equal(published.value, rebuilt.value)
