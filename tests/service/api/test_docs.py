from smartbed_service.api.auth.links import sign_in_link


def test_the_docs_load_from_here_alone_and_can_make_a_change(ward, chromium):
    page = chromium.new_page()
    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(sign_in_link(ward.settings, "Reader", "viewer"))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.goto(f"{ward.url}/docs")
    page.get_by_text("/api/v1/me/activity").click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/me/activity") as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.status == 204
    assert [url for url in asked if not url.startswith((ward.url, "data:"))] == []
    assert complaints == []
