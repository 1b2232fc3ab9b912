"""The jobs of every day in Firefox, on the back end that the other tests leave out.

Selenium drives it, as Playwright sends commands that Debian's Firefox does not know.
"""

import shutil

import pytest
from selenium.common import StaleElementReferenceException
from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.fixtures.servers import go_without
from tests.support.lms import school
from tests.support.processes import ADMIN_KEY, Api
from tests.support.requests import ok
from tests.support.servers import wait_until
from tests.support.tls import tls_proxy


@pytest.fixture(scope="module")
def backend(backends):
    return backends[1]


@pytest.fixture
def firefox(tmp_path):
    """It saves downloads in `tmp_path`."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (program and (driver := shutil.which("geckodriver"))):
        go_without("firefox or geckodriver is not installed")
    options = FirefoxOptions()
    options.binary_location, options.accept_insecure_certs = program, True
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with Firefox(options, FirefoxService(driver)) as browser:
        yield browser


@pytest.fixture
def api(firefox, module_environment):
    with Api("--no-train", **module_environment) as api:
        yield api


@pytest.fixture
def public_url(api, tmp_path_factory):
    with tls_proxy(api.port, tmp_path_factory.mktemp("tls")) as url:
        yield url


def on(browser, path, act=lambda _: None):
    """Waits for what the XPath names, and tries again if the page is drawn anew meanwhile."""
    wait = WebDriverWait(browser, 60, 0.1, [StaleElementReferenceException])
    wait.until(lambda _: act(browser.find_element(By.XPATH, path)) or True, path)


def click(browser, text):
    on(browser, f"//*[self::a or self::button][.='{text}']", lambda found: found.click())


def shows(browser, card, text):
    on(browser, f"//section[@aria-label='{card}'][contains(., '{text}')]")


def test_from_signing_in_and_an_upload_to_a_download_and_launches(
    firefox, api, public_url, tmp_path
):
    firefox.get(public_url)
    on(firefox, "//main//input", lambda field: field.send_keys(ADMIN_KEY))
    click(firefox, "Sign in")

    click(firefox, "Upload")
    rows = [f"{who},q{n},{int(who == '11')},Brüche" for who in ("11", "12") for n in range(8)]
    log = tmp_path / "log.csv"
    log.write_text("\n".join(["learner_id,question_id,correct,skills", *rows]), "utf-8")
    on(firefox, "//input[@type='file']", lambda field: field.send_keys(str(log)))
    shows(firefox, "Dry run: nothing was stored", "16 answers in the file")
    click(firefox, "Import")

    click(firefox, "See the learners")
    on(firefox, "//table[contains(thead, 'Brüche')]/tbody[count(tr) = 2]")
    click(firefox, "Download as CSV")
    saved = tmp_path / "learners.csv"
    wait_until(lambda: saved.exists() and "Brüche" in saved.read_text("utf-8"), "the download")
    click(firefox, "11")
    on(firefox, "//main[.//h1 = '11'][contains(., 'Brüche')]")
    click(firefox, "Sign out")

    with school() as lms:
        lms.add_tool(api.client, public_url)
        ok(api.client.post("/admin/lti", json=lms.registration() | {"id_claim": "sub"}), 201)
        firefox.get(lms.page("7a", "2"))
        click(firefox, "Open here")
        on(firefox, "//tbody/tr/th[contains(., 'José Núñez')]")
        firefox.get(lms.page("7a", "11"))
        click(firefox, "Open here")
        shows(firefox, "Your skills", "8 right of 8 answers")
    assert lms.refusals == []
