"""Writing the answer to a message."""

import secrets
from datetime import UTC, datetime

import hl7

from smartbed_service.workers.hl7.faults import AdtError
from smartbed_service.workers.hl7.segments import field_text, read_header

_BLANK_HEADER = "MSH|^~\\&|||||||||P|2.5"


def acknowledgement(block: bytes, error: AdtError | None = None, remark: str = "") -> bytes:
    """The answer to a block, however broken that is."""
    try:
        message = read_header(block)
    except AdtError:
        message = hl7.parse(_BLANK_HEADER)
    header = message.segment("MSH")
    theirs = [str(field) for field in header] + [""] * 12
    field, component = theirs[1], theirs[2][0]
    kind = component.join(["ACK", message.escape(field_text(header, 9, component=2)), "ACK"])
    now = f"{datetime.now(UTC):%Y%m%d%H%M%S%z}"
    ends = [theirs[5], theirs[6], theirs[3], theirs[4]]
    segments = [["MSH", theirs[2], *ends, now, "", kind, secrets.token_hex(10), *theirs[11:13]]]
    if error is None:
        segments.append(["MSA", "AA", theirs[10], *filter(None, [message.escape(remark)])])
    else:
        code, *condition = error.fault.value
        reason = message.escape(str(error).encode("ascii", "replace").decode())
        segments.append(["MSA", code, theirs[10], reason[:80].partition(message.esc)[0]])
        coded = component.join([*condition, "HL70357"])
        segments.append(["ERR", "", "", coded, "E", "", "", "", reason])
    return "".join(field.join(segment) + "\r" for segment in segments).encode("latin-1")
