"""Why a staff action or a query was refused. No message names a patient."""

from smartbed_core.errors import SmartbedError


class NotFoundError(SmartbedError):
    """There is no such bed, stay, alert or entry."""


class ConflictError(SmartbedError):
    """The action does not fit how things stand, such as admitting to a bed that is taken."""


class InvalidError(SmartbedError):
    """A value is out of range, such as a pause that is too long or a cursor that is not ours."""


class QuestionError(ConflictError):
    """The action may be a mistake. The caller can send it again, saying that it is none."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code
