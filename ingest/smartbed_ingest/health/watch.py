"""One mat's health: all of the checks, joined into what a reading says."""

import math
from collections import deque

import msgspec
import numpy as np

from smartbed_core.mat import orient
from smartbed_core.messages import Reading
from smartbed_core.settings.beds import MatSettings
from smartbed_core.state_files import StateFiles
from smartbed_ingest.filter import Frames
from smartbed_ingest.health.broken_parts import BrokenPart, BrokenParts
from smartbed_ingest.health.damage import describe, hides_posture
from smartbed_ingest.health.levels import Levels, LevelsState, is_noise
from smartbed_ingest.health.look import Cells, Look
from smartbed_ingest.health.repeats import Repeats
from smartbed_ingest.health.stray_cells import StrayCells

FEWEST_STUCK_CELLS = 3
"""The median hides a stray cell or two, so they are not worth anyone's walk to the bed."""
# The checks cost several times what the filter does. So all of them are made only this often,
# and when the weight or the unloaded level has changed by these shares.
_CHECK_EVERY_S, _CHECK_IN_DOUBT_EVERY_S = 25.0, 4.0
_OF_WEIGHT, _OF_SPAN = 0.15, 0.02
TIME_TO_PUT_RIGHT_S = 30.0
"""A failed check is a fault only after this long, since whoever made it can save or repeat it."""
_LIES_WRONGLY = (
    "A check found that the mat does not lie as its settings say, so the sides that it shows may "
    "be wrong. Check it again on the Mats page."
)


class HealthState(msgspec.Struct, frozen=True, tag_field="version", tag=1):
    """What is kept of a mat over a restart."""

    setup: int
    """A checksum of how the mat is read. What was learnt under another does not hold."""
    levels: LevelsState = LevelsState()
    broken: tuple[BrokenPart, ...] = ()
    has_failed_check: bool = False


class MatHealth:
    """Watches one mat. Give each frame to `look` or `look_again`, and its reading to `mark`."""

    def __init__(
        self,
        bed: str,
        mat: MatSettings,
        states: StateFiles[HealthState] | None = None,
        setup: int = 0,
    ) -> None:
        self._kept = (states and states.get(bed)) or HealthState(setup)
        state = self._kept if self._kept.setup == setup else HealthState(setup)
        self.untrusted: Cells | None = None
        self.unloaded = 0.0
        """The unloaded level of the cells that can be trusted."""
        self.body_span = 0.0
        """What a body reads above that, or 0 until one has lain on the mat."""
        self._bed = bed
        self._mat = mat
        self._states = states
        self._setup = setup
        self._levels = Levels(state.levels)
        self._parts = BrokenParts(mat.grid, state.broken)
        self._strays = StrayCells(mat.grid.shape)
        self._repeats = Repeats()
        self._check_at_s = -math.inf
        self._is_in_doubt = False
        self._raws: deque[Frames] = deque(maxlen=2)
        self._compared: tuple[Frames | None, float] = None, -math.inf
        self._look: Look | None = None
        self._checked: Look | None = None
        self._faults: tuple[str, ...] = ()
        self._is_unreadable = False
        self._lies_wrongly_from_s = -math.inf if state.has_failed_check else math.inf

    def note_check(self, is_right: bool, clock_s: float) -> None:
        """Staff have checked whether the mat lies as its settings say."""
        from_s = min(self._lies_wrongly_from_s, clock_s + TIME_TO_PUT_RIGHT_S)
        self._lies_wrongly_from_s = math.inf if is_right else from_s
        self._keep()

    def look(self, raw: Frames, look: Look, clock_s: float) -> None:
        """Take a frame as the mat sent it, and oriented and filtered."""
        self._raws.append(raw)
        before, self._look = self._look, look
        if before and self._checked and not self._levels.is_unreadable and self._is_body(before):
            self._parts.see_loss(before, look, clock_s)
        if clock_s >= self._check_at_s or self._has_changed(look):
            self._check(before, look, clock_s)

    def look_again(self, raw: Frames, clock_s: float) -> None:
        """Take a frame as the mat sent it, whose picture is as the last one was."""
        self._raws.append(raw)
        if self._is_in_doubt and clock_s >= self._check_at_s and self._look:
            self._check(self._look, self._look, clock_s)

    def mark(self, reading: Reading, fingerprint: int, clock_s: float) -> None:
        """Put what is known into the reading, given the hash of its frame as it came."""
        reading.faults, reading.untrusted = self._faults, self.untrusted
        reading.unreadable = self._is_unreadable
        reading.scale_id = self._setup + self._levels.state.scales
        if self._repeats.see(fingerprint, clock_s) and self._should_change():
            reading.frozen = True
            reading.faults = ("The picture is frozen.", *self._faults)
        if clock_s >= self._lies_wrongly_from_s:
            reading.faults += (_LIES_WRONGLY,)

    def _keep(self) -> None:
        learnt = self._levels.state, self._parts.confirmed, self._lies_wrongly_from_s < math.inf
        if self._states and (state := HealthState(self._setup, *learnt)) != self._kept:
            self._kept = state
            self._states.put(self._bed, state)

    def _is_body(self, look: Look) -> bool:
        usual = self._levels.state.usual
        return look.weight > (usual.weight / 10 if usual else 0)

    def _has_changed(self, look: Look) -> bool:
        checked, usual = self._checked, self._levels.state.usual
        if checked is None or self._parts.has_suspects or self._faults or self._is_unreadable:
            return True
        change = abs(look.sharp_sum - checked.sharp_sum)
        weight = max(checked.weight, usual.weight / 10 if usual else 0)
        drift = abs(look.unloaded - checked.unloaded)
        return change > _OF_WEIGHT * weight or drift > _OF_SPAN * (self.body_span or checked.span)

    def _check(self, before: Look | None, whole: Look, clock_s: float) -> None:
        parts, levels, grid = self._parts, self._levels, self._mat.grid
        has_news = whole is not self._checked or parts.has_suspects
        self._checked = whole
        if has_news:
            parts.see_levels(whole, levels.saturated_from, clock_s)
        broken = self._untrusted()
        look, scales = whole.without(broken), levels.state.scales
        levels.see(before and before.without(broken), look, clock_s)
        if levels.state.scales != scales:
            parts = self._parts = BrokenParts(grid, ())
        if has_news and not levels.is_unreadable:
            parts.see_shape(look, self._is_body(look), clock_s)
        if clock_s - self._compared[1] >= _CHECK_IN_DOUBT_EVERY_S:
            self._compare(whole.filtered, look, clock_s)
        self._is_in_doubt = parts.has_suspects or self._strays.has_suspects or not levels.is_settled
        self._check_at_s = clock_s + (
            _CHECK_IN_DOUBT_EVERY_S if self._is_in_doubt else _CHECK_EVERY_S
        )

        self.untrusted, self.unloaded = self._untrusted(), look.unloaded
        self._is_unreadable = levels.is_unreadable
        if self.untrusted is not None:
            self.untrusted.flags.writeable = False  # So the bus sends it once, as with a picture.
            self._is_unreadable = levels.is_unreadable or hides_posture(self.untrusted, grid)
        self._faults = self._describe()
        self.body_span = levels.state.usual.span if levels.state.usual else 0.0
        self._keep()

    def _should_change(self) -> bool:
        """A load or noise never repeats itself, but a quiet mat with nothing on it does."""
        look, usual = self._look, self._levels.state.usual
        return look is not None and (
            look.shows_load
            or (usual is not None and look.weight > usual.weight / 2)
            or is_noise(look.sharp)
        )

    def _compare(self, filtered: Frames, look: Look, clock_s: float) -> None:
        before, usual = self._compared[0], self._levels.state.usual
        raws = orient(np.array(self._raws), self._mat.seen_from, self._mat.head)
        raw = raws[-1].copy()  # It is kept, and a view would keep both.
        self._compared = raw, clock_s
        # Until a body has given the scale, noise cannot be told from a fault.
        if before is not None and usual is not None and not self._levels.is_unreadable:
            # A recording that is replayed can bring back the very frame of some seconds ago.
            is_held = (raw == before) & (raw == raws[0])
            self._strays.see(raw, filtered, is_held, look.unloaded, max(usual.span, look.span))
            if look.shows_load:
                self._parts.see_held(is_held, look, clock_s)

    def _untrusted(self) -> Cells | None:
        cells, stuck = self._parts.cells, self._strays.stuck
        if not stuck.any():
            return cells
        return stuck if cells is None else cells | stuck

    def _describe(self) -> tuple[str, ...]:
        faults = describe(self._parts.confirmed, self._mat) if self._parts.confirmed else []
        if self.untrusted is not None:
            parts = self._parts.cells
            stuck = np.count_nonzero(self._strays.stuck > (False if parts is None else parts))
            if stuck >= FEWEST_STUCK_CELLS:
                faults.append(f"{stuck} cells are stuck.")
        if self._strays.are_spiking:
            faults.append("Many cells are spiking.")
        if self._levels.fault:
            faults.append(self._levels.fault)
        return tuple(faults)
