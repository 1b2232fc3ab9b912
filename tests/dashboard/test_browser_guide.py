"""docs/guides/browser.md, run as it is written, with its page on a second origin."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import httpx2
from playwright.sync_api import expect

from tests.support.processes import ADMIN_KEY, Process
from tests.support.requests import ok
from tests.support.servers import free_port, wait_until

GUIDE = Path(__file__).parents[2] / "docs/guides/browser.md"
# Gives the status and any code, or "blocked" if the browser keeps the reply from the page.
FETCH = """async (url) => {
  const { token } = await (await fetch("/token", { method: "POST" })).json();
  return fetch(url, { headers: { Authorization: `Bearer ${token}` } })
    .then(async (reply) => [reply.status, (await reply.json()).code ?? null], () => "blocked");
}"""


def test_a_page_on_the_configured_origin_practises_with_a_learners_token(
    browser, tmp_path, monkeypatch
):
    ports = {"8000": str(free_port()), "3000": str(free_port())}
    text = re.sub("8000|3000", lambda found: ports[found[0]], GUIDE.read_text())
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S))
    monkeypatch.chdir(tmp_path)
    Path("quiz.py").write_text(blocks["python"])
    Path("quiz.html").write_text(blocks["html"])
    service, site = (f"http://127.0.0.1:{port}" for port in ports.values())
    learners = f"{service}/courses/quiz/learners"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = f"{blocks['sh']}until [ -e ready ]; do sleep 0.1; done; python quiz.py"
    with Process(script, launcher=["bash", "-ec"], PATH=path, KTSERVE_ADMIN_KEY=ADMIN_KEY) as run:

        def serves(url):
            assert run.process.poll() is None, run.output()
            with suppress(httpx2.TransportError):
                return httpx2.get(url, trust_env=False).is_success

        wait_until(lambda: serves(f"{service}/readyz"), "the service", seconds=200)
        Path("ready").touch()
        wait_until(lambda: serves(site), "the app", seconds=200)

        page = browser.new_page()
        # The first token is one that no longer works, so the page has to ask for another.
        stale = {"learner": "ada", "token": "expired"}
        page.route("**/token", lambda route: route.fulfill(json=stale), times=1)
        page.goto(site)
        heading = page.get_by_role("heading")
        for label in ("I knew it", "I did not"):
            expect(heading).to_contain_text("* 7")
            shown = heading.inner_text()
            page.get_by_role("button", name=label).click()
            expect(heading).not_to_have_text(shown)
        admin = {"Authorization": f"Bearer {ADMIN_KEY}"}
        stored = ok(httpx2.get(f"{learners}/ada/interactions", headers=admin, trust_env=False))
        assert [each["correct"] for each in stored["interactions"]] == [True, False]

        # In a page of its own, since Playwright answers preflights itself where it has routed.
        page.context.close()
        page = browser.new_page()
        page.goto(site)
        assert page.evaluate(FETCH, f"{learners}/ada/skills") == [200, None]
        assert page.evaluate(FETCH, f"{learners}/ben/skills") == [403, "other_learner"]
        page.goto(site.replace("127.0.0.1", "localhost"))
        assert page.evaluate(FETCH, f"{learners}/ada/skills") == "blocked"
        page.context.close()
