"""The one table of alert kinds. Each has a function of its name in alerts/conditions.py."""

from enum import Flag, StrEnum, auto


class Trait(Flag):
    """How a kind differs from the plain one, which is the patient's and resolves itself."""

    NONE = 0
    TECHNICAL = auto()
    """It is about the equipment, so it goes with the mat, and no pause silences it."""
    WAITS_FOR_PERSON = auto()
    """Only a person resolves it."""
    FOLLOWS_CLOCK = auto()
    """It rises and escalates with the turn clock, which also runs in a chair."""


class AlertKind(StrEnum):
    """What an alert is about. They are looked at in this order."""

    traits: Trait

    PROLONGED_POSTURE = "prolonged_posture", Trait.FOLLOWS_CLOCK
    SITE_NOT_RELIEVED = "site_not_relieved"
    RESTRICTED_POSTURE = "restricted_posture"
    BED_EXIT = "bed_exit", Trait.WAITS_FOR_PERSON
    LOAD_VANISHED = "load_vanished"
    PATIENT_AWAY = "patient_away"
    NO_SIGNAL = "no_signal", Trait.TECHNICAL
    MAT_FAULT = "mat_fault", Trait.TECHNICAL

    def __new__(cls, value: str, traits: Trait = Trait.NONE) -> "AlertKind":
        kind = str.__new__(cls, value)
        kind._value_, kind.traits = value, traits
        return kind

    @property
    def technical(self) -> bool:
        """See `Trait`."""
        return Trait.TECHNICAL in self.traits

    @property
    def waits_for_person(self) -> bool:
        """See `Trait`."""
        return Trait.WAITS_FOR_PERSON in self.traits

    @property
    def follows_clock(self) -> bool:
        """See `Trait`."""
        return Trait.FOLLOWS_CLOCK in self.traits
