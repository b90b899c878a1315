"""How smoothly a full board draws, and how soon pages tell that the server has stopped.

python -m benchmarks.board [--beds 60] [--seconds 30]
"""

import argparse
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import BrowserContext, sync_playwright

from smartbed_core.pose import Posture
from smartbed_service.care.records import Plan
from tests.support.servers import program
from tests.web.ward import Occupant, Ward, running_ward, sign_in, visit

PAGES = ("/", "/beds/1", "/handover?bed=1", "/report", "/wall", "/people", "/audit", "/account")
FRAME_GAPS_MS = """seconds => new Promise(done => {
    const times = [];
    const note = time => {
        times.push(time);
        if (time - times[0] < seconds * 1000) requestAnimationFrame(note);
        else done(times.slice(1).map((later, at) => later - times[at]));
    };
    requestAnimationFrame(note);
})"""
ALL_DRAWN = """beds => {
    const cards = [...document.querySelectorAll(".card")];
    const inView = cards.filter(card => card.getBoundingClientRect().top < innerHeight);
    return cards.length === beds && !inView.some(card => card.querySelector("[data-stale]"));
}"""
NOTE_WHEN_LOST = """() => new MutationObserver(() => {
    if (document.body.dataset.link === "lost") window.lostAt ??= Date.now() / 1000;
}).observe(document.body, { attributes: true })"""


def occupants(count: int) -> dict[str, Occupant]:
    """A ward in which a few turns are overdue."""
    chance = random.Random(1)
    beds = {}
    for number in range(1, count + 1):
        before, now = chance.sample([Posture.LEFT, Posture.SUPINE, Posture.RIGHT], 2)
        past = [(60, before), (chance.randint(3, 138), now)]
        plan = Plan(fall_risk=chance.random() < 0.2)
        beds[str(number)] = Occupant(past, f"Simulated patient {number}", plan)
    return beds


def measure_drawing(browser: BrowserContext, beds: int, seconds: float) -> None:
    """On a screen with room for over 60 cards. Only those in view draw their pictures."""
    page = sign_in(browser.new_page(), "admin")
    began_s = time.monotonic()
    page.reload()
    page.wait_for_function(ALL_DRAWN, arg=beds)
    print(f"{beds} cards were up {time.monotonic() - began_s:.1f} s after asking for the page")
    tools = browser.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_s() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return float(next(m["value"] for m in metrics if m["name"] == "TaskDuration"))

    before_s = busy_s()
    page.wait_for_timeout(seconds * 1000)
    print(f"page's main thread: {(busy_s() - before_s) / seconds * 1000:.0f} ms of CPU a second")
    gaps_ms = np.array(page.evaluate(FRAME_GAPS_MS, seconds))
    print(
        f"{len(gaps_ms) / seconds:.1f} frames/s; between frames p99 "
        f"{np.percentile(gaps_ms, 99):.0f} ms, longest {gaps_ms.max():.0f} ms"
    )
    page.close()


def measure_loss(browser: BrowserContext, ward: Ward) -> None:
    """A hung server is the slow case: it closes no connection."""
    pages = [visit(browser.new_page(), path) for path in PAGES]
    for page in pages:
        page.wait_for_selector("body[data-link=live]")
        page.evaluate(NOTE_WHEN_LOST)
    [server] = ward.service.processes
    stopped_at = time.time()
    server.suspend()
    try:
        lost_at = [page.wait_for_function("() => window.lostAt").json_value() for page in pages]
    finally:
        server.resume()
    print(f"a hung server showed on all {len(pages)} pages in {max(lost_at) - stopped_at:.1f} s")


def main() -> None:
    """Run a simulated ward at 1 Hz through the real service, and look at it in Chromium."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beds", type=int, default=60)
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        running_ward(Path(folder), occupants(options.beds), rate_hz=1) as ward,
        sync_playwright() as playwright,
    ):
        chromium = playwright.chromium.launch(executable_path=program("chromium"))
        browser = chromium.new_context(base_url=ward.url, viewport={"width": 2560, "height": 2200})
        browser.set_default_timeout(120_000)
        measure_drawing(browser, options.beds, options.seconds)
        measure_loss(browser, ward)


if __name__ == "__main__":
    main()
