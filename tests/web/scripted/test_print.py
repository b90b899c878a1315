"""The handover on paper."""

import io
import re

from playwright.sync_api import expect
from pypdf import PdfReader


def test_every_page_has_its_patient_bed_date_and_number(open_page, admit, ward):
    stay = admit("a", "Patient One")
    ward.post(f"stays/{ward.admit('b', 'Patient Two')['id']}/discharge")
    for _ in range(12):
        ward.post(f"stays/{stay['id']}/charted", kind="skin_checked", note="Intact. " * 100)
    page = open_page("/handover?ward=East")
    expect(page.get_by_role("article").last).to_contain_text("Discharged")

    pdf = PdfReader(io.BytesIO(page.pdf(format="A4")))

    texts = [" ".join(each.extract_text().split()) for each in pdf.pages]
    assert len(texts) > 2
    for number, text in enumerate(texts, 1):
        own, other = ("b Patient Two", "One") if number == len(texts) else ("a Patient One", "Two")
        assert own in text
        assert other not in text
        assert re.search(r"Handover for .* \d+ \w{3} \d{4}", text)
        assert f"Page {number} of {len(texts)}" in text
