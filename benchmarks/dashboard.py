"""Seconds until each page of a running service's dashboard has shown all its data.

python benchmarks/dashboard.py 'http://127.0.0.1:8000/#key=ADMIN_KEY'
"""

import shutil
import sys
from time import perf_counter

from playwright.sync_api import Page, sync_playwright

_SHOWN = """() => document.querySelector("main h1") && !document.querySelector(".waiting")
    && ![...document.querySelectorAll("td")].some((cell) => cell.textContent === "…")"""


def seconds_to_show(page: Page, url: str) -> float:
    page.goto("about:blank")
    began = perf_counter()
    page.goto(url)
    while not page.evaluate(_SHOWN):
        page.wait_for_timeout(20)
    if failures := page.get_by_role("alert").all_inner_texts():
        sys.exit(failures[0])
    return perf_counter() - began


def main(link: str) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        print(f"{'signing in':<32}{seconds_to_show(page, link):6.2f}")
        learner = page.locator(".heat a").first.get_attribute("href")
        print(f"{'page':<32} first  again")
        for address in ("#/class?all=1&prefix=learner-5", learner, "#/questions", "#/models"):
            url = f"{link.partition('#')[0]}{address}"
            print(
                f"{address:<32}{seconds_to_show(page, url):6.2f} {seconds_to_show(page, url):6.2f}"
            )


if __name__ == "__main__":
    main(sys.argv[1])
