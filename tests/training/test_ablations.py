from dataclasses import replace

import pytest
import torch
from typer.testing import CliRunner

from smartbed_service.cli.model.commands import app
from smartbed_training.ablations.multi_view import JointsTask
from smartbed_training.ablations.regimes import regimes
from smartbed_training.ablations.study import Study
from smartbed_training.ablations.tables import new_study
from smartbed_training.networks.multi_view import MultiViewNetwork
from smartbed_training.networks.presets import SMALL_CPN, SMALL_HOURGLASS


@pytest.fixture(scope="module")
def study():
    whole = new_study(frames=32, steps=1, batch=4, seed=0)
    return replace(whole, test=whole.test.rows(slice(2)))


def test_no_test_body_is_trained_on():
    study = new_study(frames=64, steps=1, batch=4, seed=0)
    heads = [bodies.joints[:, 0] for bodies in (study.training, study.test)]
    assert (heads[0][:, None] - heads[1]).norm(dim=2).min() > 0


def test_the_views_are_aligned_with_the_joints(study):
    hips = study.training.joints[:, [8, 9], :2].mean(1).round().long()
    columns, rows = hips[:, 0].clamp(0, 31), hips[:, 1].clamp(0, 63)
    for view, levels in study.training.levels.items():
        under_hips = levels[torch.arange(len(hips)), rows, columns].float()
        assert under_hips.mean() > 1.5 * levels.float().mean(), view


def test_each_regime_changes_only_its_own_parts(study, monkeypatch):
    changed, fit = {}, Study.fit

    def watched(self, task, title, frozen=()):
        before = {name: value.clone() for name, value in task.network.state_dict().items()}
        fit(self, task, title, frozen)
        after = task.network.state_dict()
        changed[title] = {n.partition(".")[0] for n in before if not before[n].equal(after[n])}

    monkeypatch.setattr(Study, "fit", watched)
    rows = list(regimes(study, SMALL_CPN))
    assert [row["Regime"] for row in rows] == ["Frozen", *list(changed)[1:]]
    assert changed == {
        "Sound mats": {"estimator"},
        "Retrained": {"estimator"},
        "PolishNetU, frozen estimator": {"polish"},
        "Both fine-tuned": {"polish", "estimator"},
        "PolishNetU fixed, estimator retrained": {"estimator"},
        "PolishNetU, frozen estimator, no pixel loss": {"polish"},
    }


def test_the_second_stage_learns_3d_joints(study):
    few = study.training.rows(slice(4))
    study = replace(study, training=few, test=few, steps=40)
    torch.manual_seed(0)
    hourglass = replace(SMALL_HOURGLASS, width=8, stacks=1).build((64, 32))
    network = MultiViewNetwork([hourglass], "simple encoder", "heatmaps + image")
    task = JointsTask(study, network, ["depth"])
    before = task.test_misses_mm().norm(dim=2).nanmean()
    study.fit(task, "Joints", frozen=["views"])
    assert task.test_misses_mm().norm(dim=2).nanmean() < before / 2


@pytest.mark.parametrize(("table", "rows"), [("colours", 5), ("views", 8)])
def test_the_command_prints_a_whole_table(table, rows, study, monkeypatch):
    monkeypatch.setattr("smartbed_training.ablations.tables.new_study", lambda *_: study)
    lines = CliRunner().invoke(app, ["ablate", table], catch_exceptions=False).stdout.splitlines()
    assert len(lines) == 2 + rows
    assert len({line.count("|") for line in lines}) == 1
    assert all("±" in line and "nan" not in line for line in lines[2:])
