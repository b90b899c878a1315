"""What admins do to wards, beds and mats. Those of the settings file are changed in the file."""

from collections.abc import Iterable, Mapping
from typing import Any

from smartbed_core.mat import Head, SeenFrom
from smartbed_core.settings import Settings
from smartbed_core.settings.beds import DEAD_LINES, Bed, BedSettings
from smartbed_service.actions import board, declaring, mats
from smartbed_service.actions.moving import check_free
from smartbed_service.actions.transaction import Act
from smartbed_service.care.errors import ConflictError, InvalidError, NotFoundError
from smartbed_service.care.records import OwnRules, WardVersion, new_id
from smartbed_service.store import history, registry, tables
from smartbed_service.store.beds import stays_and_mats
from smartbed_service.store.mats import add_mats
from smartbed_service.store.rows import add


def add_ward(act: Act, name: str) -> None:
    """Add a ward with no beds."""
    _check_new("ward", name, act.settings.wards)
    registry.add_ward(act.db, name)
    act.registry_changed()


def rename_ward(act: Act, name: str, new: str) -> None:
    """Rename a ward that the settings file does not name."""
    _check_ward_is_added(act, name)
    _check_new("ward", new, [ward for ward in act.settings.wards if ward != name])
    if registry.rule_versions(act.db)[new] and new != name:
        raise ConflictError("a retired ward had that name, and its history is kept under it")
    registry.rename_ward(act.db, name, new)
    act.registry_changed()
    act.beds.update(_beds_in(act, new))


def retire_ward(act: Act, name: str) -> None:
    """Take a ward with no beds off the list."""
    _check_ward_is_added(act, name)
    if _beds_in(act, name):
        raise ConflictError("that ward has beds; move or retire them first")
    registry.remove_ward(act.db, name)
    act.registry_changed()


def change_rules(act: Act, ward: str, rules: OwnRules) -> WardVersion:
    """Give a ward these rules from now on."""
    _check_ward(act, ward)
    beds = [act.known_bed(bed) for bed in _beds_in(act, ward)]
    registry.note_wards(act.db, dict.fromkeys(beds, ward), act.now)
    add(act.db, tables.ward_versions, [version := WardVersion(ward, act.now, act.by, rules)])
    _refold(act, beds)
    return act.clock.shown(version)


def add_bed(act: Act, bed: Bed) -> Bed:
    """Add a bed with no mat, and its ward if that is new. A retired one comes back."""
    _check_bed_is_new(act, bed.id)
    if _known_ward(act, bed.ward) is None:
        add_ward(act, bed.ward)
    if not stays_and_mats(act.db, [bed.id]):
        declaring.add_beds(act.db, {bed.id: new_id()}, act.now, act.by)
    return _put_in_ward(act, bed)


def change_bed(act: Act, bed: str, changed: Bed) -> Bed:
    """Rename a bed, or move it to another ward. Its patient and history go with it."""
    _check_bed_is_added(act, bed)
    if changed.id != bed:
        _check_is_no_hl7_location(act, bed)
        _check_bed_is_new(act, changed.id, but_for=bed)
        if stays_and_mats(act.db, [changed.id]):
            raise ConflictError("a retired bed had that name, and its history is kept under it")
        registry.rename_bed(act.db, bed, changed.id)
    return _put_in_ward(act, changed)


def retire_bed(act: Act, bed: str) -> None:
    """Take a bed with no patient out of use. Its history is kept."""
    _check_bed_is_added(act, bed)
    check_free(history.stay(act.db, board.current_stay_id(act.db, act.settings, bed)))
    if act.monitor(bed).folded.state.due_at is not None:
        raise ConflictError(
            f"a turn clock is running in bed {bed}; transfer whoever is in it, or take its mat off "
            "and discharge them"
        )
    mats.place_mat(act, bed, None)
    registry.set_bed(act.db, bed, None)
    act.registry_changed()


def add_mat(act: Act, block: Mapping[str, Any]) -> None:
    """Add a mat, on no bed. `block` is a valid `[[beds]]` block with no ward."""
    _check_new("mat", block["id"], act.settings.mats_by_id)
    add_mats(act.db, {block["id"]: ""})
    _set_mat(act, block)


def change_mat(act: Act, block: Mapping[str, Any]) -> None:
    """Give an added mat other settings."""
    _check_mat_is_added(act, block["id"])
    before, after = act.settings.mats_by_id[block["id"]], BedSettings.model_validate(block)
    old, new = before.mat, after.mat
    if (new.seen_from, new.head) != (old.seen_from, old.head):
        # Accepted lines count from the head end and the patient's right, which have now moved.
        moved = {key for key in DEAD_LINES if getattr(new, key) == getattr(old, key)}
        block = {**block, "mat": {k: v for k, v in block["mat"].items() if k not in moved}}
    if new.seen_from != old.seen_from and after.origin == before.origin:
        mats.swap_sides(act, block["id"])
    _set_mat(act, block)


def change_orientation(act: Act, mat: str, seen_from: SeenFrom, head: Head) -> None:
    """Say which way an added mat lies, and leave its other settings."""
    _check_mat_is_added(act, mat)
    block = act.settings.mats_by_id[mat].model_dump(mode="json", exclude_unset=True)
    change_mat(act, block | {"mat": block["mat"] | {"seen_from": seen_from, "head": head}})


def retire_mat(act: Act, mat: str) -> None:
    """Stop reading a mat that is on no bed. What it sensed is kept."""
    _check_mat_is_added(act, mat)
    if bed := mats.beds_by_mat(act.db, act.settings)[mat]:
        raise ConflictError(f"that mat is on bed {bed}; take it off first")
    registry.set_mat(act.db, mat, None)
    act.registry_changed()


def _put_in_ward(act: Act, bed: Bed) -> Bed:
    if (ward := _known_ward(act, bed.ward)) is None:
        raise InvalidError(f"there is no ward {bed.ward}; add it first")
    registry.set_bed(act.db, bed.id, ward)
    registry.note_wards(act.db, {bed.id: ward}, act.now)
    _refold(act, [bed.id])
    act.registry_changed()
    return Bed(id=bed.id, ward=ward)


def _known_ward(act: Act, name: str) -> str | None:
    alike = [ward for ward in act.settings.wards if ward.casefold() == name.casefold()]
    return name if name in alike else next(iter(alike), None)


def _check_bed_is_new(act: Act, name: str, but_for: str | None = None) -> None:
    for bed in act.settings.beds:
        if bed.id != but_for and bed.id.casefold() == name.casefold():
            raise ConflictError(
                f"there is a bed of that name already, in {bed.ward}. A pager gives only the name, "
                "so no two wards may share one; start it with the ward's, as in elm-1"
            )


def check_is_unread(settings: Settings, mat_id: str, place: str) -> None:
    """Refuse a second mat on one source, which would show one patient's turns as another's."""
    for mat in settings.mats_by_id.values():
        if mat.id != mat_id and mat.place == place:
            raise InvalidError(f"mat {mat.id} reads {mat.origin} already; each needs its own")


def _set_mat(act: Act, block: Mapping[str, Any]) -> None:
    check_is_unread(act.settings, block["id"], BedSettings.model_validate(block).place)
    registry.set_mat(act.db, block["id"], block)
    act.registry_changed()


def _refold(act: Act, beds: list[str]) -> None:
    act.changed([stay_id for stay_id, _ in stays_and_mats(act.db, beds).values()], act.now)


def _beds_in(act: Act, ward: str) -> list[str]:
    return [bed.id for bed in act.settings.beds if bed.ward == ward]


def _check_new(kind: str, name: str, taken: Iterable[str]) -> None:
    if name.casefold() in map(str.casefold, taken):
        raise ConflictError(f"there is a {kind} of that name already")


def _check_ward(act: Act, name: str) -> None:
    if name not in act.settings.wards:
        raise NotFoundError("there is no such ward")


def _check_ward_is_added(act: Act, name: str) -> None:
    _check_ward(act, name)
    settings, oidc = act.settings, act.settings.server.oidc
    named = [
        [block.ward for block in settings.blocks],
        *(receiver.wards or () for receiver in settings.integrations.receivers.values()),
        *(oidc.wards.values() if oidc and oidc.wards else ()),
    ]
    if any(name in wards for wards in named):
        raise _in_file("ward")


def _check_bed_is_added(act: Act, bed: str) -> None:
    if isinstance(board.bed_settings(act.settings, bed), BedSettings):
        raise _in_file("bed")


def _check_is_no_hl7_location(act: Act, bed: str) -> None:
    if bed in act.settings.integrations.hl7.locations.values():
        raise ConflictError("integrations.hl7.locations names that bed, so change it there first")


def _check_mat_is_added(act: Act, mat: str) -> None:
    if mat not in act.settings.mats_by_id:
        raise NotFoundError("there is no such mat")
    if any(block.id == mat for block in act.settings.blocks):
        raise _in_file("mat")


def _in_file(kind: str) -> ConflictError:
    return ConflictError(f"the settings file names that {kind}, so change it there")
