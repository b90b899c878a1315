import numpy as np
import pytest

from smartbed_core.pose import Movement, Pose, Posture
from smartbed_service.care.sensing.exits import ExitWatch


def poses(posture, seconds, confidence=1.0, movement=Movement.STILL):
    return [Pose(posture, confidence, np.zeros((14, 3), np.float32), movement=movement)] * seconds


PROPPED = poses(Posture.EDGE, 8, confidence=0.8)


@pytest.mark.parametrize(
    ("then", "exit_at"),
    [
        ([*PROPPED, *poses(Posture.LEFT, 1), *PROPPED], []),
        (poses(Posture.EDGE, 30, confidence=0.8), [11]),
        ([*PROPPED[:3], *poses(Posture.EMPTY, 5)], [4]),
        (poses(Posture.EDGE, 5, confidence=0.8, movement=Movement.LEAVING), [1]),
        (poses(Posture.EDGE, 5), [1]),
        (poses(Posture.EDGE, 5, confidence=0.95), [1]),
        ([*poses(Posture.EDGE, 1, 0.95, Movement.TURNING), *poses(Posture.EDGE, 15, 0.95)], [11]),
    ],
)
def test_a_doubtful_edge_is_an_exit_only_if_it_lasts_or_the_patient_goes(then, exit_at):
    watch = ExitWatch(1.0, in_bed=True)
    watch.see(*poses(Posture.SITTING, 1), 1.0)
    assert [second for second, pose in enumerate(then) if watch.see(pose, 1.0)] == exit_at
