from playwright.sync_api import expect


def test_the_docs_page_asks_no_other_host(browser, shared_api):
    """Swagger UI's validator badge, which is left out on localhost only, would be such a call."""
    page, site, elsewhere = browser.new_page(), "http://ktserve.test", []

    def answer(route):
        url = route.request.url
        if url.startswith(f"{site}/"):
            route.fulfill(response=route.fetch(url=url.replace(site, shared_api.url, 1)))
        else:
            elsewhere.append(url)
            route.abort()

    page.route("**/*", answer)
    page.goto(f"{site}/docs")
    expect(page.get_by_text("/readyz").first).to_be_visible()
    page.wait_for_load_state("networkidle")
    page.close()
    assert elsewhere == []
