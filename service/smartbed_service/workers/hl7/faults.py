"""Why a message is not taken."""

from enum import Enum

from smartbed_core.errors import SmartbedError


class Fault(Enum):
    """Its acknowledgement code, and its row of HL7 table 0357."""

    UNREADABLE = ("AR", "100", "Segment sequence error")
    MISSING_FIELD = ("AE", "101", "Required field missing")
    NOT_ADT = ("AR", "200", "Unsupported message type")
    NOT_PRODUCTION = ("AR", "202", "Unsupported processing id")
    CONFLICT = ("AE", "207", "Application internal error")
    TRY_AGAIN = ("AR", "207", "Application internal error")


class AdtError(SmartbedError):
    """A message that cannot be taken. The reason goes into logs, so it names no patient."""

    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(reason)
        self.fault = fault
