"""Faults of a whole mat's levels: its scale, its baseline, and a picture that is flat."""

import math

import msgspec
import numpy as np
from msgspec.structs import replace

from smartbed_ingest.filter import Frames
from smartbed_ingest.health.broken_parts import CONFIRM_AFTER_S
from smartbed_ingest.health.look import SILENT, Look

LEAST_FULL_SCALE = 255.0
"""Until a mat's levels are known, a cell is taken to be saturated only from this reading."""
ADOPT_AFTER_S = 600.0
"""A new scale or baseline is a fault for at least this long, before it can become the usual one."""

_LYING_MM = 900
_STEADY_S = 4.0
_STEADY_RATIO = 1.5
_SCALE_RATIO = 5.0
_SAME_SHAPE = 0.8
_DRIFTED, _SETTLED = 0.3, 0.15
_FADED = 1 / 3
_NOISY_SHARE, _LEVEL_SHARE, _RESTING_SHARE = 0.6, 0.2, 0.05
_LIMITS = {2**bits - 1 for bits in (8, 10, 12, 16)}
"""The highest readings of common converters."""


class Usual(msgspec.Struct, frozen=True):
    """What a mat reads under a lying body."""

    unloaded: float
    span: float
    weight: float
    has_baseline: bool
    """Whether that level is above zero, and is what many cells read."""
    is_noisy: bool
    """Whether those cells differ from each other, so that a flat picture is no empty bed."""


class LevelsState(msgspec.Struct, frozen=True):
    """What is kept of a mat's levels over a restart."""

    usual: Usual | None = None
    rescaled: tuple[float, float] | None = None
    """The weight before and after a change of scale that is still a fault."""
    scales: int = 0
    """How many new scales have been adopted."""


def is_noise(values: Frames) -> bool:
    """Whether most cells differ from the next."""
    return bool(np.count_nonzero(values[1:] != values[:-1]) > _NOISY_SHARE * values[1:].size)


class Levels:
    """Watches one mat."""

    def __init__(self, state: LevelsState) -> None:
        self.state = state
        self.fault: str | None = None
        self.is_unreadable = False
        self._steady: tuple[float, float] = 0.0, 0.0
        """A weight, and since when the mat has borne about that."""
        self._is_learnt = False
        self._rescaled_look: Look | None = None
        self._sign: tuple[str | None, float] = None, 0.0

    @property
    def saturated_from(self) -> float:
        """The least reading at which a whole line of equal cells is a fault."""
        usual = self.state.usual
        return usual.unloaded + usual.span / 2 if usual else LEAST_FULL_SCALE

    @property
    def is_settled(self) -> bool:
        """Whether all is well, and nothing is waiting to be learnt from a steady load."""
        return self._sign[0] is None and self._is_learnt

    def see(self, before: Look | None, look: Look, clock_s: float) -> None:
        """Take a look and the one before, and bring `fault` and `is_unreadable` up to date."""
        if self.state.rescaled:
            self._watch_new_scale(look, self.state.rescaled, clock_s)
        elif look.weight > 0 and (weight := self._weight_at_another_scale(before, look, clock_s)):
            self.state = replace(self.state, rescaled=(weight, look.weight))
            self._rescaled_look = look
        sign, self.is_unreadable = self._sign_in(look)
        if sign is None:
            self._doubt_baseline(look)
        if sign != self._sign[0]:
            self._sign = sign, clock_s
        lasted_s = clock_s - self._sign[1]
        self.fault = sign if lasted_s >= CONFIRM_AFTER_S else None
        weight, since_s = self._steady
        if not weight / _STEADY_RATIO <= look.weight <= weight * _STEADY_RATIO:
            self._steady = look.weight, clock_s
            self._is_learnt = False
        elif clock_s - since_s >= _STEADY_S and not (self.is_settled or self.is_unreadable):
            self._is_learnt = True
            if _is_lying(look):
                self._learn(look, adopts_baseline=sign is not None and lasted_s >= ADOPT_AFTER_S)

    def _sign_in(self, look: Look) -> tuple[str | None, bool]:
        """What is wrong, and whether it hides the posture."""
        usual = self.state.usual
        if self.state.rescaled:
            before, after = self.state.rescaled
            way = "risen" if after > before else "fallen"
            return f"The readings have suddenly {way} to another scale.", True
        is_flat = look.peak == look.unloaded
        is_at_limit = look.unloaded > 0.97 * look.peak and float(look.sharp.max()) in _LIMITS
        if (is_flat or is_at_limit) and look.peak >= self.saturated_from:
            return "The whole mat is saturated or stuck.", True
        if usual is None:
            return None, False
        drift = (look.unloaded - usual.unloaded) / max(usual.span, look.span)
        is_too_low = usual.has_baseline and drift < -SILENT / 2
        if is_flat and (is_too_low or (usual.is_noisy and not is_noise(look.sharp))):
            return "The mat reads nothing, not even its usual unloaded level.", True
        if abs(drift) > (_SETTLED if self._sign[0] else _DRIFTED):
            return "The unloaded level has drifted.", drift > 0.5 and not look.shows_load
        return None, False

    def _doubt_baseline(self, look: Look) -> None:
        """Crosstalk from a lying body looks like a baseline, but fades as the patient gets up."""
        usual = self.state.usual
        has_faded = usual and usual.has_baseline and look.unloaded < _FADED * usual.unloaded
        if usual and has_faded and look.peak - look.unloaded > usual.span / 2:
            self.state = replace(
                self.state, usual=replace(usual, has_baseline=False, is_noisy=False)
            )

    def _learn(self, look: Look, adopts_baseline: bool) -> None:
        usual = self.state.usual
        if usual and not adopts_baseline:
            # What is much fainter is an imprint or the bedclothes.
            is_alike = _is_near(look.weight, usual.weight, _STEADY_RATIO)
            if is_alike or look.weight < usual.weight / _SCALE_RATIO:
                return
        # Under a large body, a small mat may have no unloaded cells. One that rests at its lowest
        # reading may be noisy only under a load.
        sharp = look.sharp
        is_level = np.mean(np.abs(sharp - look.unloaded) < SILENT / 2 * look.span) > _LEVEL_SHARE
        is_resting = np.mean(sharp == sharp.min()) > _RESTING_SHARE
        learnt = Usual(
            usual.unloaded if usual and not adopts_baseline else look.unloaded,
            look.span,
            look.weight,
            has_baseline=bool(is_level and look.unloaded > 0),
            is_noisy=bool(is_level and not is_resting and is_noise(sharp)),
        )
        self.state = replace(self.state, usual=learnt)

    def _weight_at_another_scale(
        self, before: Look | None, look: Look, clock_s: float
    ) -> float | None:
        """What this same load weighed a moment ago, if that was far more or less."""
        usual = self.state.usual
        if before is None:
            is_faint = usual and look.weight < usual.weight / (2 * _SCALE_RATIO)
            return usual.weight if usual and is_faint and _is_lying(look) else None
        if (
            _is_near(look.weight, before.weight, _SCALE_RATIO)
            or clock_s - self._steady[1] < _STEADY_S
            # Someone who stands up from sitting leaves a faint copy of the picture too.
            or not _is_lying(before)
            or (usual and before.weight < usual.weight / _SCALE_RATIO)
        ):
            return None
        if look.likeness(before) >= _SAME_SHAPE:
            return before.weight
        # Whole numbers on a far smaller scale keep only the heaviest places.
        heaviness = float(np.vdot(look.load, before.load) / (look.load.sum() or 1))
        is_rounded = look.peak - look.unloaded < before.span / _SCALE_RATIO and heaviness > 0.6
        return before.weight if is_rounded else None

    def _watch_new_scale(self, look: Look, weights: tuple[float, float], clock_s: float) -> None:
        before, after = weights
        first = self._rescaled_look = self._rescaled_look or look
        if _is_near(look.weight, before, math.sqrt(_SCALE_RATIO)):
            self.state = replace(self.state, rescaled=None)
        elif look.weight < after / (2 * _SCALE_RATIO) or (
            # An imprint does not move.
            clock_s - self._sign[1] >= ADOPT_AFTER_S
            and _is_lying(look)
            and look.likeness(first) < _SAME_SHAPE
        ):
            self.state = LevelsState(scales=self.state.scales + 1)


def _is_near(weight: float, other: float, ratio: float) -> bool:
    return other / ratio < weight < other * ratio


def _is_lying(look: Look) -> bool:
    # Cells that read far below the unloaded level can cancel a body's weight.
    return look.weight > 0 and look.shows_load and look.length_mm >= _LYING_MM
