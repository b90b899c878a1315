import pytest
import torch
from torch import nn

from smartbed_core.errors import ModelError
from smartbed_training import loop
from smartbed_training.loop import Schedule, fit

SCHEDULE = Schedule(steps=100, learning_rate=0.05)


class Line:
    def __init__(self, interrupt_at=None):
        torch.manual_seed(0)
        self.network = nn.Sequential(nn.Linear(1, 4), nn.BatchNorm1d(4), nn.Linear(4, 1))
        self.calls, self.interrupt_at = 0, interrupt_at

    def losses(self, progress):
        self.calls += 1
        if self.calls == self.interrupt_at:
            raise KeyboardInterrupt
        x = torch.randn(64, 1)
        return {"line": (self.network(x) - 3 * x - 1).square().mean()}

    def weights(self):
        return torch.cat([value.flatten() for value in self.network.state_dict().values()])


def test_it_learns_and_the_seed_decides_the_result():
    tasks = [Line(), Line(), Line()]
    outcomes = [fit(task, SCHEDULE, seed=seed) for task, seed in zip(tasks, (1, 1, 2), strict=True)]
    assert outcomes[0].losses["line"] < 0.5
    assert torch.equal(tasks[0].weights(), tasks[1].weights())
    assert not torch.equal(tasks[0].weights(), tasks[2].weights())


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY_S", 0)
    unbroken, resumed = Line(), Line()
    fit(unbroken, SCHEDULE)
    with pytest.raises(KeyboardInterrupt):
        fit(Line(interrupt_at=41), SCHEDULE, checkpoint=tmp_path / "run.pt")
    fit(resumed, SCHEDULE, checkpoint=tmp_path / "run.pt")
    assert resumed.calls == 60
    assert torch.equal(resumed.weights(), unbroken.weights())


def test_frozen_parts_keep_their_weights_and_statistics():
    task, untouched = Line(), Line()
    fit(task, SCHEDULE, frozen=["0", "1"])
    assert torch.equal(task.network[0].weight, untouched.network[0].weight)
    assert torch.equal(task.network[1].running_mean, untouched.network[1].running_mean)
    assert not torch.equal(task.network[2].weight, untouched.network[2].weight)


def test_the_time_limit_ends_a_long_schedule():
    assert fit(Line(), Schedule(steps=10**9, max_seconds=0.2)).steps < 10**6


def test_the_papers_schedule():
    schedule = Schedule(steps=5000, decay="paper")
    assert [schedule.rate_at(step, 0) for step in (0, 999, 2000)] == [1e-3, 1e-3, 1e-3 * 0.95**2]


def test_divergence_is_an_error():
    task = Line()
    task.network[0].weight.data.fill_(torch.nan)
    with pytest.raises(ModelError, match="diverged"):
        fit(task, SCHEDULE)
