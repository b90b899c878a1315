"""Writing ADT messages, and looking at what they have done."""

from hl7apy.parser import parse_message

from smartbed_core.bus import MemoryBus
from smartbed_service.care.records import Patient
from smartbed_service.store import history
from smartbed_service.store.messages import questions
from smartbed_service.workers.hl7.answering import Responder

ONE, TWO = Patient("Patient One", "111"), Patient("Patient Two", "222")


def adt(event, control_id, *patients, more=""):
    """A message by hand, about (record number, PID-5, PV1-3) of each patient."""
    header = f"MSH|^~\\&|PAS|GENERAL|SMARTBED||20300131080000||ADT^{event}|{control_id}|P|2.5\r"
    visits = [f"PID|1||{number}||{name}\rPV1|1|I|{place}\r" for number, name, place in patients]
    return (header + "".join(visits) + more).encode()


def one(place):
    return "111", "One^Patient", place


def two(place):
    return "222", "Two^Patient", place


def code_of(answer):
    return parse_message(answer.decode()).msa.msa_1.value


def ward(site):
    with site.store.reading() as db:
        return {stay.bed: stay for stay in history.stays(db, admitted=True, current=True).items}


def patients(site):
    return {bed: stay.patient for bed, stay in ward(site).items()}


def answer_to(site, message):
    return Responder(site.store, MemoryBus(), lambda: site.settings, lambda _: None).answer(message)


def asked(site):
    with site.store.reading() as db:
        return questions.open_questions(db)
