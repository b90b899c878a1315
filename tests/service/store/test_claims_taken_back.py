"""What a patient got from a bed by a wrong move goes back when the move is put right."""

import pytest
from msgspec.structs import replace

from smartbed_service.actions import (
    admissions,
    alert_answers,
    arrivals,
    charting,
    corrections,
    identifying,
    plans,
)
from smartbed_service.actions.reporting.review import review
from smartbed_service.care.errors import ConflictError, QuestionError
from smartbed_service.care.records import ChartKind, Patient, Plan
from smartbed_service.store import alerts, history
from tests.service.care.scenes import HOUR, MIN, START


def correct(scene, stay, **changes):
    last = [move for move in scene.read(history.stay_moves, stay.id) if move.stands][-1]
    return scene.do(corrections.correct_move, last.id, **changes)


def patients_alerts(scene, stay):
    return [a for a in scene.read(alerts.alerts, stay_id=stay.id).items if not a.kind.technical]


class TestTheLastPatientIsTakenForTheNext:
    @pytest.fixture(autouse=True)
    def _mistake(self, scene):
        self.first = scene.admit(number="1", turn_every_s=HOUR, fall_risk=True)
        scene.lie("supine", 70 * MIN, 20, b="empty")
        self.alert = scene.open()["prolonged_posture"]
        scene.do(admissions.discharge, self.first.id, keep_watching=True)
        scene.lie("supine", 5 * MIN, 20, b="empty")
        self.note = scene.do(charting.chart, scene.state().stay.id, ChartKind.REFUSED, note="Sore")
        scene.lie("supine", 5 * MIN, 20, b="empty")
        self.entered_at = START + scene.t
        patient = Patient("Simulated patient 2", "2")
        self.next = scene.do(admissions.admit, "a", patient, same_body=True)
        assert (self.next.plan.fall_risk, scene.due()) == (True, HOUR)
        scene.lie("supine", 2 * MIN, 20, b="empty")
        scene.do(plans.change_plan, self.next.id, replace(self.next.plan, notes="Deaf"))
        scene.lie("supine", 2 * MIN, 20, b="empty")

    def assert_has_only_her_own(self, scene, bed):
        scene.lie("supine", 2 * MIN, 20, b="empty")
        stay = scene.state(bed).stay
        assert (stay.id, stay.start) == (self.next.id, self.entered_at)
        assert stay.plan == Plan(notes="Deaf")
        # The last patient is overdue, and her bed must say so if they lie in it.
        of_another = [a.detail.startswith("Another patient") for a in patients_alerts(scene, stay)]
        assert (of_another, scene.handover(bed).charted) == ([True] * (bed == "a"), ())

    def test_and_staff_then_say_that_it_is_somebody_else(self, scene):
        correct(scene, self.next, same_body=False)
        self.assert_has_only_her_own(scene, "a")
        assert scene.due() == self.entered_at - START + 2 * HOUR
        found = scene.read(review, scene.settings, self.first.id, START, START + HOUR, in_detail=1)
        assert found.went_on_in == self.note.stay_id

    def test_and_staff_then_give_the_right_bed(self, scene):
        correct(scene, self.next, to_bed="b")
        self.assert_has_only_her_own(scene, "b")
        scene.do(corrections.reopen, self.first.id)
        assert (scene.open()["prolonged_posture"].id, scene.due()) == (self.alert.id, HOUR)

    def test_and_staff_then_strike_the_admission_out(self, scene):
        scene.do(charting.chart, self.next.id, ChartKind.REFUSED)
        with pytest.raises(ConflictError, match="care has been charted"):
            correct(scene, self.next, struck=True)
        scene.do(charting.correct, scene.handover().charted[-1].id, None)
        correct(scene, self.next, struck=True)
        state = scene.state()
        assert (state.stay.patient, state.stay.plan.fall_risk, scene.due()) == (None, True, HOUR)
        assert [alert.id for alert in state.alerts] == [self.alert.id]
        assert [entry.note for entry in scene.handover().charted] == ["Sore"]


def test_an_admission_that_never_happened_stands_in_nobodys_way(scene):
    real = scene.admit("b")
    scene.wait(10 * MIN)
    false = scene.admit(name="Simulated patient 2")
    scene.wait(MIN)
    scene.do(admissions.discharge, false.id)
    scene.do(corrections.correct_move, scene.read(history.stay_moves, false.id)[0].id, struck=True)
    assert scene.do(admissions.transfer, real.id, "a", time=START + 5 * MIN).bed == "a"
    assert scene.read(history.stay, false.id).patient is None


def test_a_transfer_that_was_dated_by_a_stranger_is_dated_by_its_entry(scene):
    stay = scene.admit()
    scene.lie("supine", 10 * MIN, 20, b="empty")
    scene.lie("supine", 10 * MIN, 20, b="left")
    scene.do(admissions.transfer, stay.id, "b", same_body=True)
    scene.lie("supine", MIN, 20, b="left")
    assert correct(scene, stay, same_body=False).time == START + 20 * MIN
    assert (scene.handover("b").totals.sensed_turns, scene.due("b")) == (0, 2 * HOUR)


class TestAPatientGetsUpAfterTheirTransferOnPaper:
    @pytest.fixture(autouse=True)
    def _exit(self, scene):
        self.stay = scene.admit(fall_risk=True, forbidden=("left", "right"))
        self.other = scene.admit("c", "Simulated patient 2")
        scene.lie("supine", 5 * MIN, 20, b="empty")
        scene.do(admissions.transfer, self.stay.id, "b")
        scene.lie("supine", MIN, 20, b="empty")
        assert (scene.state().leftover, scene.state().turn_to) == (True, None)
        scene.get_up(MIN, b="empty")
        self.alert = scene.open()["bed_exit"]

    @pytest.mark.parametrize("entry", [{}, {"with_mat": True, "time": START + 330}])
    def test_the_alarm_outlasts_another_patients_move_into_that_bed(self, scene, entry):
        scene.do(admissions.transfer, self.other.id, "a", **entry)
        assert scene.open()["bed_exit"].id == self.alert.id
        scene.wait(5)
        correct(scene, self.other, struck=True)
        assert [alert.id for alert in patients_alerts(scene, self.stay)] == [self.alert.id]
        assert "bed_exit" in scene.open()
        assert patients_alerts(scene, self.other) == []


def test_an_exit_that_a_wrong_transfer_ended_comes_back(scene):
    other = scene.admit("b")
    scene.do(plans.change_plan, scene.state().stay.id, Plan(fall_risk=True))
    scene.lie("supine", 5 * MIN, 20)
    scene.get_up(MIN)
    alert = scene.open()["bed_exit"]
    scene.do(admissions.transfer, other.id, "a")
    scene.lie("empty", 10)
    correct(scene, other, struck=True)
    assert scene.open()["bed_exit"].id == alert.id


class TestADischargedPatientGetsUpAndSomebodyLiesDown:
    @pytest.fixture(autouse=True)
    def _exit(self, scene):
        self.first = scene.admit(number="1", fall_risk=True)
        scene.lie("supine", 5 * MIN, 20)
        scene.do(admissions.discharge, self.first.id, keep_watching=True)
        scene.lie("supine", MIN, 20)
        scene.get_up(3 * MIN)
        self.alert = scene.open()["bed_exit"]
        scene.lie("right", 2 * MIN, 20)

    def test_the_exit_is_not_the_next_patients_and_no_nurse_is_said_to_have_answered(self, scene):
        assert scene.do(lambda act: arrivals.ends_a_watch(act.monitor("a"), Patient("", "2")))
        stay = scene.do(admissions.admit, "a", Patient("Simulated patient 2", "2"), same_body=True)
        assert patients_alerts(scene, stay) == []
        found = scene.read(review, scene.settings, self.first.id, START, START + MIN, in_detail=1)
        assert found.went_on_in == self.alert.stay_id
        [ending] = scene.read(alerts.answers_to, [self.alert.id])
        assert (ending.change, ending.by_move) == ("resolved", True)

    def test_undoing_the_discharge_into_another_bed_gives_her_the_exit(self, scene):
        scene.do(admissions.admit, "a", Patient("Simulated patient 2", "2"), same_body=True)
        scene.lie("right", MIN, 20)
        scene.do(corrections.reopen, self.first.id, "b")
        assert [alert.id for alert in patients_alerts(scene, self.first)] == [self.alert.id]
        lain = [posture for posture, *_ in scene.episodes("b")]
        assert ("empty" in lain, "right" in lain) == (True, False)

    def test_it_sounds_on_and_says_whose_it_is_if_nobody_has_looked(self, scene):
        scene.do(admissions.admit, "a", Patient("Simulated patient 2"), time=START + scene.t - 5)
        scene.lie("right", MIN, 20)
        assert "before its latest admission" in scene.open()["bed_exit"].detail

    @pytest.mark.parametrize("same_body", [True, False])
    def test_it_goes_on_if_the_same_patient_is_admitted_again(self, scene, same_body):
        scene.do(admissions.admit, "a", Patient("Simulated patient 1", "1"), same_body=same_body)
        assert scene.open()["bed_exit"].id == self.alert.id
        scene.wait(5)
        scene.do(alert_answers.resolve, self.alert.id)
        assert not scene.read(alerts.answers_to, [self.alert.id])[0].by_move


def test_an_exit_from_before_a_discharge_stays_with_its_patient(scene):
    first, other = scene.admit(fall_risk=True), scene.admit("b", "Simulated patient 2")
    scene.lie("supine", 5 * MIN, 20)
    scene.get_up(3 * MIN)
    alert = scene.open()["bed_exit"]
    scene.lie("right", 2 * MIN, 20)
    scene.do(admissions.discharge, first.id, keep_watching=True)
    scene.lie("right", MIN, 20)
    scene.do(admissions.transfer, other.id, "a", same_body=True)
    assert patients_alerts(scene, other) == []
    assert [each.id for each in patients_alerts(scene, first)] == [alert.id]


def test_claiming_a_body_after_a_transfer_is_as_saying_yes_at_once(scene):
    stay = scene.admit()
    scene.lie("left", 20 * MIN, 20, b="empty")
    scene.get_up(MIN, b="empty")
    scene.lie("empty", HOUR, 20, b="supine")
    scene.do(admissions.transfer, stay.id, "b", same_body=False)
    scene.lie("empty", MIN, 20, b="supine")
    scene.do(identifying.claim_body, "b")
    assert scene.episodes("b")[-1] == ("supine", 21 * MIN, None)


def test_a_plan_that_is_saved_again_is_one_change(scene):
    stay = scene.admit()
    for time in (None, None, START + 30, START + 40):
        scene.wait(MIN)
        scene.do(plans.change_plan, stay.id, Plan(fall_risk=True), time)
    assert [version.start - START for version in scene.handover().plans[1:]] == [MIN, 30]


def test_an_alert_that_a_strangers_posture_ended_comes_back_whole(scene):
    stay = scene.admit(turn_every_s=HOUR)
    scene.lie("supine", 50 * MIN, 20, b="empty")
    scene.lie("supine", 40 * MIN, 20, b="left")
    alert = scene.open()["prolonged_posture"]
    scene.do(admissions.transfer, stay.id, "b", same_body=True)
    scene.lie("supine", MIN, 20, b="left")
    assert "prolonged_posture" not in scene.open("b")
    correct(scene, stay, struck=True)
    scene.lie("supine", MIN, 20, b="left")
    assert scene.open()["prolonged_posture"].raised_at == alert.raised_at
    assert patients_alerts(scene, scene.state("b").stay) == []


def test_a_move_that_was_taken_back_goes_on_saying_what_it_said(scene):
    stay = scene.admit()
    scene.wait(HOUR)
    scene.do(admissions.transfer, stay.id, "b")
    scene.wait(MIN)
    correct(scene, stay, struck=True)
    scene.wait(MIN)
    scene.do(admissions.transfer, stay.id, "b", time=START + 30 * MIN)
    transfers = scene.read(history.stay_moves, stay.id)[1:]
    assert [(move.from_bed, move.bed) for move in transfers] == [("a", "b")] * 3


@pytest.mark.parametrize(("since", "start_s"), [(None, 0), (START + 20 * MIN, 20 * MIN)])
def test_staff_say_since_when_the_body_is_their_patient(scene, since, start_s):
    scene.lie("supine", HOUR, 20)
    scene.do(admissions.admit, "a", Patient("Simulated patient 1"), same_body=False)
    scene.lie("supine", MIN, 20)
    scene.do(identifying.claim_body, "a", since)
    assert (scene.state().gap, scene.due()) == (None, start_s + 2 * HOUR)


def test_a_record_number_with_leading_zeros_is_asked_about(scene):
    scene.admit(number="MRN-109")
    with pytest.raises(QuestionError):
        scene.admit("b", number="mrn 00109")
    assert scene.admit("b", number="MRN-19").bed == "b"
