"""Which parts of a mat are dead or stuck.

A part is suspected at its first sign, and confirmed when that has lasted. It then stands until it
is seen to work, so that a fault does not come and go with the patient.
"""

from functools import partial

import msgspec
import numpy as np

from smartbed_core.mat import Grid
from smartbed_ingest.filter import Frames
from smartbed_ingest.health import dead_signs, loss_signs
from smartbed_ingest.health.look import LOADED, SILENT, Cells, Look
from smartbed_ingest.health.parts import Part, cells_of, parts_within

CONFIRM_AFTER_S = 12.0
_RIBS_REMEMBERED_S = 3600.0
_FADING_WITHIN_S = 2.5
_STILL_SEEN = 0.85
"""Noise must not end a suspicion that only just began."""
_FEWEST_WORKING_CELLS = 3
_FEWEST_HELD_CELLS = 25


class BrokenPart(msgspec.Struct, frozen=True):
    """A part that is dead, or else stuck."""

    part: Part
    works_above: float | None
    """What a dead part reads again once it is mended. None for a stuck part."""


class BrokenParts:
    """Watches one mat."""

    def __init__(self, grid: Grid, confirmed: tuple[BrokenPart, ...]) -> None:
        self.confirmed = confirmed
        self._grid = grid
        self._suspects: dict[Part, tuple[BrokenPart, float]] = {}
        self._passing: set[Part] = set()
        """The suspects that must show in every look. The rest stand until they work."""
        self._last_sharp: Frames | None = None
        self._earlier: tuple[Look, float] | None = None
        """The look before the last one, and when the last one came."""
        self._ribs_until_s = -np.inf
        self._has_seen_body = False

    @property
    def cells(self) -> Cells | None:
        """The cells of confirmed and suspected parts."""
        return cells_of(parts, self._grid) if (parts := self._parts()) else None

    @property
    def has_suspects(self) -> bool:
        """Whether a part is waiting to be confirmed."""
        return bool(self._suspects)

    def see_levels(self, look: Look, saturated_from: float, clock_s: float) -> None:
        """Take the signs that need no load. They come first, since such parts spoil the scale."""
        sharp = look.sharp
        self.confirmed = tuple(b for b in self.confirmed if not self._works(b, sharp))
        for part, (broken, _) in list(self._suspects.items()):
            if self._works(broken, sharp):
                del self._suspects[part]
        self._last_sharp = sharp
        full = []
        if look.peak >= saturated_from:
            is_full = sharp >= look.peak
            if min(sharp.shape) <= np.count_nonzero(is_full) < 0.9 * sharp.size:
                full = parts_within(is_full)
        parts, works_above = (full, None) if full else dead_signs.below_baseline(sharp)
        self._suspect(parts, works_above, clock_s)

    def see_loss(self, before: Look, look: Look, clock_s: float) -> None:
        """Take the signs that show between one picture and the next."""
        dark = []
        if loss_signs.may_have_gone_dark(before, look):
            cells = self.cells
            before, look = before.without(cells), look.without(cells)
            dark = self._sudden(loss_signs.gone_dark(before, look), before, clock_s)
        # Air cells go down several at once.
        if len(dark) == 1 or (dark and not self._has_ribs(look, clock_s)):
            self._suspect(dark, before.unloaded + 2 * SILENT * before.span, clock_s)
        quiet = self._sudden(loss_signs.gone_quiet(before, look), before, clock_s)
        if quiet and not self._has_ribs(look, clock_s):
            self._suspect(quiet, before.unloaded, clock_s)
        self._earlier = before, clock_s

    def see_shape(self, look: Look, is_body: bool, clock_s: float) -> None:
        """Take the signs that show in a body's picture, and confirm those that have lasted."""
        cutting = dead_signs.alternate_lines(look) if is_body else []
        if is_body and not cutting and look.shows_load:
            # A part that dies under a body is seen to go. After the first look, a straight edge
            # alone is more likely an arm, of which a day brings hundreds.
            find = partial(dead_signs.cutting_the_load, look, self._has_ribs(look, clock_s))
            cutting = find(dead_signs.PLAINER if self._has_seen_body else 1)
            if weaker := self._passing.intersection(self._suspects).difference(cutting):
                cells = cells_of(weaker, self._grid)
                cutting += [part for part in find(_STILL_SEEN) if cells[part.where].mean() > 0.5]
            self._has_seen_body = True
        for part in self._passing.difference(cutting):
            self._suspects.pop(part, None)
        self._passing.intersection_update(cutting)
        works_above = look.unloaded + 2 * SILENT * look.span
        self._passing.update(self._suspect(cutting, works_above, clock_s))
        self._confirm(clock_s)

    def see_held(self, is_held: Cells, look: Look, clock_s: float) -> None:
        """Take the cells that have not changed for some seconds. A living load changes most."""
        is_loaded = (look.load > LOADED) & (look.sharp < look.peak)
        if np.count_nonzero(is_held & is_loaded) < _FEWEST_HELD_CELLS:
            return
        parts = [p for p in parts_within(is_held) if is_loaded[p.where].sum() >= _FEWEST_HELD_CELLS]
        others = is_held[is_loaded & ~cells_of(parts, self._grid)]
        if len(others) >= _FEWEST_HELD_CELLS and others.mean() < 0.5:
            self._suspect(parts, None, clock_s)

    def _sudden(self, parts: list[Part], before: Look, clock_s: float) -> list[Part]:
        if self._earlier is None or clock_s - self._earlier[1] > _FADING_WITHIN_S:
            return parts
        return [part for part in parts if not loss_signs.was_fading(self._earlier[0], before, part)]

    def _has_ribs(self, look: Look, clock_s: float) -> bool:
        if dead_signs.shows_ribs(look):
            self._ribs_until_s = clock_s + _RIBS_REMEMBERED_S
        return clock_s < self._ribs_until_s

    def _parts(self) -> list[Part]:
        return [*self._suspects, *(broken.part for broken in self.confirmed)]

    def _works(self, broken: BrokenPart, sharp: Frames) -> bool:
        where = broken.part.where
        if broken.works_above is not None:
            working = sharp[where] > broken.works_above
        else:
            working = (
                sharp[where] != (sharp if self._last_sharp is None else self._last_sharp)[where]
            )
        return bool(np.count_nonzero(working) >= _FEWEST_WORKING_CELLS)

    def _suspect(self, parts: list[Part], works_above: float | None, clock_s: float) -> list[Part]:
        """Suspect the parts that are news, and give those."""
        if not parts:
            return []
        news, known = [], cells_of(self._parts(), self._grid)
        for part in parts:
            if not known[part.where].all():
                known[part.where] = True
                self._suspects[part] = BrokenPart(part, works_above), clock_s
                news.append(part)
        return news

    def _confirm(self, clock_s: float) -> None:
        for part, (broken, since_s) in list(self._suspects.items()):
            if clock_s - since_s >= CONFIRM_AFTER_S:
                self.confirmed += (broken,)
                del self._suspects[part]
