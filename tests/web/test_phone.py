"""An alert reaches a phone whose page is closed, and is acknowledged from its notification."""

import json

from playwright.sync_api import expect

from tests.service.api.ward import Ward
from tests.support.push_service import PushService
from tests.support.waiting import wait_for
from tests.web.ward import press

# Chromium's own subscribing needs Google's servers.
SUBSCRIBE_AT_STAND_IN = """PushManager.prototype.subscribe = async ({applicationServerKey}) => {
    const subscription = await subscribeAtStandIn(applicationServerKey);
    return {toJSON: () => subscription};
}"""
LOSE_THE_PUSH_SERVICE = """() => {
    const subscription = {unsubscribe: () => (self.isDropped = true)};
    PushManager.prototype.getSubscription = async () => subscription;
    PushManager.prototype.subscribe = () => Promise.reject(new Error());
}"""
# Chromium forgets a notification that is asked after while it is still being shown.
NOTE_SHOWING = """() => {
    const show = registration.showNotification.bind(registration);
    registration.showNotification = (...given) => show(...given).then(() => (self.isShown = true));
}"""
SHOWN = """async () => self.isShown && (await registration.getNotifications())
    .map(({title, body, actions}) => ({title, body, actions: actions.map((each) => each.title)}))"""
# Nothing outside the browser can tap a notification, so the tap is made inside the worker.
TAP_ACKNOWLEDGE = """async () => {
    const [notification] = await registration.getNotifications();
    const event = new NotificationEvent("notificationclick", {notification, action: "acknowledge"});
    await new Promise((resolve) => { event.waitUntil = resolve; dispatchEvent(event); });
}"""


def test_a_push_is_shown_and_acknowledged_with_the_page_closed(chromium, tmp_path):
    stages = ("care", "infer", "ingest", "integrations")
    with (
        PushService() as push,
        Ward(tmp_path, stages, integrations={"push": {"services": [push.origin]}}) as ward,
        chromium.new_context(base_url=ward.url, permissions=["notifications"]) as phone,
    ):
        ward.lie("a", "supine")
        ward.admit("a", "Zebedee", fall_risk=True)
        phone.set_default_timeout(45_000)
        phone.expose_function("subscribeAtStandIn", lambda key: push.subscribe("hers", key))
        phone.add_init_script(SUBSCRIBE_AT_STAND_IN)
        cookies = ward.signed_in("Nurse").cookies.items()
        phone.add_cookies([{"name": k, "value": v, "url": ward.url} for k, v in cookies])
        page = phone.new_page()
        page.set_viewport_size({"width": 400, "height": 700})
        page.goto("/shift")
        page.wait_for_selector("body[data-link=live]")
        page.get_by_label("Zebedee").check()
        press(page, "Start shift")
        expect(page.get_by_role("heading", name="This phone gets alerts")).to_be_visible()
        page.wait_for_selector("body[data-link=live]")
        page.evaluate(LOSE_THE_PUSH_SERVICE)
        press(page, "Change the end")
        expect(page.locator("#shift .problem")).to_contain_text("cannot reach")
        assert not page.evaluate("self.isDropped"), "alerts must go on, as the page says they do"
        manifest = phone.new_cdp_session(page).send("Page.getAppManifest")
        assert (manifest["errors"], json.loads(manifest["data"])["display"]) == ([], "standalone")
        page.close()
        [worker] = phone.service_workers
        worker.evaluate(NOTE_SHOWING)

        blank, registrations = phone.new_page(), []
        devtools = phone.new_cdp_session(blank)
        devtools.on(
            "ServiceWorker.workerRegistrationUpdated",
            lambda event: registrations.extend(event["registrations"]),
        )
        devtools.send("ServiceWorker.enable")
        ward.leave_idle("Nurse")
        ward.lying["a"] = "empty"
        message = wait_for(lambda: push.messages["hers"])[0]
        wait_for(lambda: blank.wait_for_timeout(10) or registrations)
        to_worker = {"origin": ward.url, "registrationId": registrations[0]["registrationId"]}
        devtools.send("ServiceWorker.deliverPushMessage", to_worker | {"data": json.dumps(message)})
        [shown] = wait_for(lambda: worker.evaluate(SHOWN))
        assert (shown["title"], shown["actions"]) == ("Bed exit, bed a", ["Acknowledge"])
        assert "Zebedee" not in str(shown)

        worker.evaluate(TAP_ACKNOWLEDGE)
        assert ward.get(f"alerts/{message['alert_id']}")["acknowledged_by"] == "Nurse"
