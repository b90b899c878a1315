"""The report of `smartbed model evaluate`. It needs no torch."""

from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from smartbed_core.pose import JOINTS, POSTURES, Posture
from smartbed_core.sites import SITES, SiteState
from smartbed_models.reader import PoseReader
from smartbed_training.datasets import SOFTLINE_FILE, Clip, load_dataset, load_softline
from smartbed_training.metrics import ARM_JOINTS
from smartbed_training.playback import CHEAP_PITCHES_MM, SPOILERS
from smartbed_training.scoring import (
    Results,
    restoring_errors,
    score,
    score_on_cheap_mats,
    score_simulated,
    unsettled_mm,
)
from smartbed_training.sheets import draw_sheet, worst_frames

_CHEAP_MATS = 10
_WITHOUT_ARMS = tuple(name for name in JOINTS if name not in ARM_JOINTS)


class Report:
    """Prints each section as it is measured, and draws its worst frames if given a folder."""

    def __init__(self, reader: PoseReader, console: Console, sheets: Path | None) -> None:
        self._reader, self._console, self._sheets = reader, console, sheets

    def public_data(self, data: Path) -> None:
        """The test people, PoPu and Softline."""
        large, small = load_dataset(data, "pmat-i", "test"), load_dataset(data, "pmat-ii", "test")
        on_large = self._test_people("PmatData 32x64", large)
        self._say(
            f"The median keypoint of a still person moves {on_large.jitter_mm:.2f} mm a frame",
            "Three frames after a cut it lags by at most "
            f"{unsettled_mm(self._reader, large):.1f} mm",
        )
        self._test_people("PmatData 27x64", small)
        popu = load_dataset(data, "popu", "test")
        who = "one person, whom the shipped model was trained on"
        self._postures("PoPu", who, score(self._reader, popu))
        lying = [clip for clip in popu if clip.posture is not Posture.EMPTY]
        self._cheap_mats({"PmatData 32x64": large, "PmatData 27x64": small, "PoPu": lying})
        if (data / SOFTLINE_FILE).exists():
            self.labelled("Softline", load_softline(data))
        else:
            self._say(f"Joints were not measured on real frames, as {data} has no {SOFTLINE_FILE}")

    def labelled(self, name: str, clips: Sequence[Clip]) -> None:
        """Frames with joints placed by a person."""
        results = score(self._reader, clips)
        self._console.rule(f"{name}: {len(results.frames)} frames with labelled joints")
        self._joints(results)
        self._draw(name, results)

    def simulated(self, count: int) -> None:
        """Bodies and mats that were never trained on."""
        for name, worn in (("Simulated sound mats", False), ("Simulated worn mats", True)):
            results = score_simulated(self._reader, count, worn)
            self._postures(name, "unseen bodies", results)
            bodies = results.occupied
            self._joints(bodies)
            self._say(
                f"3D joint error {bodies.joint_errors(with_heights=True).mpjpe_mm():.1f} mm",
                f"Roll error {bodies.roll_error_deg:.1f} degrees, "
                f"bed head error {bodies.bed_head_error_deg:.1f} degrees",
            )
            self._body_maps(count, worn)

    def _cheap_mats(self, sets: dict[str, list[Clip]]) -> None:
        self._console.rule("Averaged down to coarse cells, with noise and uneven gain")
        rows = []
        for (name, clips), pitch_mm in product(sets.items(), CHEAP_PITCHES_MM):
            results = score_on_cheap_mats(self._reader, clips, pitch_mm, _CHEAP_MATS, seed=1)
            prone = results.of(Posture.PRONE)
            recall = f"{prone.accuracy:.1%}" if prone.frames else ""
            rows.append([name, f"{pitch_mm} mm", f"{results.accuracy:.1%}", recall])
        self._table(["data", "cells", "posture right", "prone right"], rows)

    def _body_maps(self, count: int, worn: bool) -> None:
        # Imported here because the simulator compiles its kernels on first use.
        from smartbed_simulator.render import Visibility
        from smartbed_training.body_scoring import score_bodies

        results = score_bodies(self._reader, count, worn)
        self._say(
            f"Load given to the right region: {results.right_load_share.mean():.1%}",
            f"The picture is off by {results.filtered_error.mean():.1f} levels of 255 when "
            f"filtered, and {results.restored_error.mean():.1f} when restored",
            f"The outline overlaps the body's by {results.outline_overlap.mean():.1%}",
        )
        calls = list(
            product((Visibility.LOADED, Visibility.LIFTED), (SiteState.LOADED, SiteState.FREE))
        )
        sites: dict[str, int | slice] = {
            **{site.value: i for i, site in enumerate(SITES)},
            "all": slice(None),
        }
        self._table(
            ["site", "loaded: called loaded", "called free", "free: called loaded", "called free"],
            [
                [
                    name,
                    *(f"{results.share_called(state, truth, site):.1%}" for truth, state in calls),
                ]
                for name, site in sites.items()
            ],
        )

    def _test_people(self, name: str, clips: Sequence[Clip]) -> Results:
        results = score(self._reader, clips)
        self._postures(name, "test people", results)
        self._say(f"Wedge tilts alone: {results.tilts.accuracy:.2%}")
        self._table(
            ["through a worse mat", "posture right"],
            [
                [how, f"{score(self._reader, clips, spoiler).accuracy:.2%}"]
                for how, spoiler in SPOILERS.items()
            ],
        )
        for how in ("two dead rows", "weakest 30% cut"):
            filtered, restored = restoring_errors(self._reader, clips, SPOILERS[how])
            self._say(
                f"With {how}, lost cells are off by {filtered:.0f} levels of 255, "
                f"and by {restored:.0f} when restored"
            )
        rolls = results.rolls_deg()
        nominal = sorted({roll for _, roll in rolls})
        self._table(
            ["roll, nominal", *(f"{roll:.0f}" for roll in nominal)],
            [
                [person, *(f"{rolls.get((person, roll), np.nan):.0f}" for roll in nominal)]
                for person in sorted({person for person, _ in rolls})
            ],
        )
        self._say(
            f"Roll error {results.roll_error_deg:.1f} degrees, "
            f"{results.tilts.roll_error_deg:.1f} on tilts",
            f"Bed head error {results.bed_head_error_deg:.1f} degrees, "
            f"{results.raised.bed_head_error_deg:.1f} when raised",
        )
        return results

    def _postures(self, name: str, who: str, results: Results) -> None:
        self._console.rule(f"{name}: {who}, {len(results.frames)} frames")
        self._table(
            ["is \\ read", *POSTURES, "recall"],
            [
                [posture, *map(str, row), f"{row[index] / row.sum():.1%}"]
                for index, (posture, row) in enumerate(
                    zip(POSTURES, results.confusion, strict=True)
                )
                if row.any()
            ],
        )
        self._say(
            f"Posture right: {results.accuracy:.2%}; "
            f"confidence is off by {results.calibration_error:.3f}"
        )
        self._draw(name, results)

    def _joints(self, results: Results) -> None:
        errors = results.joint_errors()
        groups: dict[str, Sequence[str]] = {name: [name] for name in errors.labelled_joints}
        groups |= {"all": JOINTS, "without elbows and wrists": _WITHOUT_ARMS}
        self._table(
            ["joint", "MPJPE mm", "AP5", "PCK@0.2"],
            [
                [
                    name,
                    f"{errors.mpjpe_mm(joints):.1f}",
                    f"{errors.average_precision(joints):.1%}",
                    f"{errors.pck(joints):.1%}",
                ]
                for name, joints in groups.items()
            ],
        )

    def _draw(self, name: str, results: Results) -> None:
        if self._sheets:
            path = self._sheets / f"{name.lower().replace(' ', '-')}.png"
            draw_sheet(worst_frames(results), path)
            self._say(f"Worst frames: {path}")

    def _table(self, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        table = Table(*headings, box=None, pad_edge=False, collapse_padding=True)
        for column in table.columns[1:]:
            column.justify = "right"
        for row in rows:
            table.add_row(*row)
        self._console.print(table, "")

    def _say(self, *lines: str) -> None:
        self._console.print(*lines, sep="\n", markup=False, highlight=False, soft_wrap=True)
