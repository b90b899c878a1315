"""The worked case, on the pages, in print and in the CSV. Its figures are in worked_case.py."""

import csv
import io

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.service.api.ward import Ward
from tests.service.worked_case import SETTINGS, WorkedCase
from tests.web.ward import press

DATES = "first_day=2024-10-26&last_day=2024-10-28"

# Patient-days, within plan, turns that worked, alerts a day, time to answer, injuries per 1,000.
# Then the time with a site not relieved.
BY_WARD = [
    "East 2.0 93% 90% 2.5 28 min 0.0 10%",
    "East: Days 1.0 93% 100% 2.1 48 min 0.0 0%",
    "East: Nights, 20:00 to 08:00 1.0 93% 83% 2.9 9 min 0.0 17%",
    "West 1.0 90% 100% 2.0 18 min 1,000.0 0%",
    "West: Days 0.7 100% 100% 0.0 n/a 1,500.0 0%",
    "West: Nights, 22:00 to 06:00 0.3 69% 100% 6.0 18 min 0.0 0%",
]
BY_DATE = [
    "Sat 26 Oct 1.0 96% 100% 2.0 6 min 0.0 0%",
    "Sun 27 Oct 1.0 94% 88% 1.9 9 min 0.0 14%",
    "Mon 28 Oct 1.0 77% 100% 3.1 54 min 1,043.5 0%",
]
# Hours: in all, within plan, overdue, forbidden, unobserved, with no mat, and overdue in those two.
# Then hours with a site not relieved, turns and alerts.
BY_BED = [
    "d 90% 24.0 21.5 1.5 0.0 1.0 0.0 0.0 0.0 8 100% 0 0 2 2.0",
    "a 93% 48.0 33.5 2.5 0.0 0.0 12.0 1.5 3.5 10 90% 0 0 4 2.0",
    "c Vacant 0.0 0.0 0.0 0.0 0.0 0.0 0.0 0.0 0 n/a 0 0 1 n/a",
    "All beds 92% 72.0 55.0 4.0 0.0 1.0 12.0 1.5 3.5 18 94% 0 0 7 2.3",
]
# Hours on the sacrum, the left and right hip, and the left and right heel. Then turns that worked.
SITES_BY_DATE = [
    "Sat 26 Oct 14.5 6.5 3.0 14.5 14.5 6 of 6",
    "Sun 27 Oct 16.0 6.0 6.0 13.0 13.0 7 of 8",
    "Mon 28 Oct 6.0 (1.0) 2.5 (1.0) 1.5 (1.0) 6.0 (1.0) 6.0 (1.0) 4 of 4",
]


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    ward = Ward(tmp_path_factory.mktemp("case"), stages=(), **SETTINGS)
    with ward:
        ward.case = WorkedCase(ward.store, ward.settings)
        ward.case.fill_cache()
        yield ward


def lines(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def printed(page):
    """Each page's text, without the spaces that a PDF does not keep."""
    pdf = PdfReader(io.BytesIO(page.pdf(format="A4")))
    return [squeezed(each.extract_text()) for each in pdf.pages]


def squeezed(text):
    return "".join(text.split())


def test_the_report_on_the_page_and_on_paper(open_page):
    page = open_page(None)
    page.goto(f"/report?{DATES}")

    assert lines(page, ".headline") == ["92%", "94%", "2.3", "26 min", "333.3", "6%"]
    assert [line.replace(" :", ":") for line in lines(page, "#by-ward tbody tr")] == BY_WARD
    assert lines(page, "#by-date tbody tr") == BY_DATE
    assert lines(page, "#by-bed tbody tr") == BY_BED
    assert lines(page, "#no-mat dd") == ["0.5", "88%", "2.0", "0"]
    assert "Without the 1 of vacant beds, it is 2.0" in page.inner_text("main")

    texts = printed(page)
    for line in (*BY_WARD, *BY_DATE, *BY_BED):
        assert squeezed(line.split(": ")[-1]) in "".join(texts)
    for number, text in enumerate(texts, 1):
        assert squeezed("Sat 26 Oct 2024, 00:00 BST to Tue 29 Oct 2024, 00:00 GMT") in text
        assert f"Page{number}of{len(texts)}" in text


def test_the_review_on_the_page_and_on_paper(open_page, ward):
    page = open_page(None)
    page.goto(f"/stays/{ward.case.first}")

    figures = ["Within plan 92%", "Overdue 4 h", "Unobserved 1 h", "Turns that worked 17 of 18"]
    assert set(figures) <= set(lines(page, ".figures div"))
    assert [line.rpartition(" ")[0] for line in lines(page, "#site-days tbody tr")] == SITES_BY_DATE
    # A site's load dates from the first frame, a second into the stay, and hours are rounded down.
    sites = [
        "Sacrum Wound 36 h 29 min 1 h 11 h 30 min from 26 Oct, 20:30",
        "Left heel Wound 33 h 29 min 1 h 5 h 30 min from 26 Oct, 20:30",
    ]
    assert lines(page, "#site-totals tbody tr")[:2] == sites
    assert "33.5 h" in page.locator("#load-chart [data-site=left_heel]").text_content()
    findings = ["Sacrum was not relieved", "New injury: stage 2 on 28 Oct, 06:30"]
    assert all(each in page.inner_text("#findings") for each in findings)

    texts = printed(page)
    failed_turn = "27 Oct, 01:00 Right Sacrum stayed loaded 90° 3 h Loaded"
    for line in (*SITES_BY_DATE, *sites, *findings, failed_turn, "Transferred from a to d"):
        assert squeezed(line) in "".join(texts)
    for number, text in enumerate(texts, 1):
        assert "PatientOneR-1" in text
        assert f"Page{number}of{len(texts)}" in text


def test_a_period_is_cut_to_the_stay_and_zooming_in_keeps_within_it(open_page, ward):
    page, path = open_page(None), f"/stays/{ward.case.first}"
    heading = page.locator("#stay > header")
    page.goto(f"{path}?from=2024-10-01T00:00Z&to=2024-10-02T00:00Z")
    expect(page.locator("#stay")).to_contain_text("outside the stay")

    page.goto(f"{path}?from=2024-10-25T00:00Z&to=2024-10-26T19:00Z")
    expect(heading).to_contain_text("26 Oct 2024, 00:00 BST to Sat 26 Oct 2024, 20:00 BST")
    press(page, "Zoom in")
    expect(heading).to_contain_text("26 Oct 2024, 15:00 BST to Sat 26 Oct 2024, 20:00 BST")


def download(ward, query, *columns):
    response = ward.viewer.get(f"/api/v1/report.csv?{DATES}&{query}").raise_for_status()
    rows = csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))
    name = response.headers["content-disposition"].partition("''")[2]
    return name, [" ".join(row[column] for column in columns) for row in rows]


def test_the_csv(ward):
    figures = "patient_days", "within_plan_share", "turns_worked_share", "mean_answer_s"
    assert download(ward, "by=ward", "ward", "hours", *figures, "new_injuries") == (
        "ward-report_all-wards_2024-10-26_to_2024-10-28_by-ward.csv",
        [
            "East day 0.96 0.933 1.0 2880 0",
            "East night 1.04 0.929 0.833 540 0",
            "East (all) 2.0 0.931 0.9 1710 0",
            "West day 0.67 1.0 1.0  1",
            "West night 0.33 0.688 1.0 1080 0",
            "West (all) 1.0 0.896 1.0 1080 1",
            "East + West (all) 3.0 0.917 0.944 1584 1",
        ],
    )
    assert download(ward, "by=date&ward=West", "ward", "from", "to", "patient_s", "overdue_s") == (
        "ward-report_West_2024-10-26_to_2024-10-28_by-date.csv",
        [
            "West 2024-10-26T00:00:00+01:00 2024-10-27T00:00:00+01:00 0 0",
            "West 2024-10-27T00:00:00+01:00 2024-10-28T00:00:00+00:00 46800 0",
            "West 2024-10-28T00:00:00+00:00 2024-10-29T00:00:00+00:00 39600 5400",
            "West 2024-10-26T00:00:00+01:00 2024-10-29T00:00:00+00:00 86400 5400",
        ],
    )
    columns = "bed", "no_mat_overdue_s", "prolonged_posture_alerts", "alerts_per_patient_day"
    assert download(ward, "ward=East", *columns)[1] == [
        "a 5400 3 2.0",
        "c 0 0 ",
        "(all) 5400 3 2.5",
    ]
