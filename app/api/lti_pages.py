"""The two pages that a launch may end on. They hold no data, so an LMS may frame them."""

import logging

from fastapi.responses import HTMLResponse
from jinja2 import Template

from app.errors import ServiceError
from app.lti.refusals import RefusedError

logger = logging.getLogger(__name__)

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_PAGE = Template(
    """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ title }}</title>
<link rel="icon" href="../dashboard/icon.svg">
<link rel="stylesheet" href="../dashboard/styles/base.css">
<main>
<h1>{{ title }}</h1>
<p>{{ text }}</p>
{% if link %}<p><a href="{{ link }}" target="_blank">Open in a new window</a></p>{% endif %}
{% for name, value in facts.items() %}<p>{{ name }}: <code>{{ value }}</code></p>{% endfor %}
</main>
""",
    autoescape=True,
)


def new_window(link: str) -> HTMLResponse:
    text = "ktserve cannot be shown inside another page."
    return HTMLResponse(_PAGE.render(title="ktserve", text=text, link=link, facts={}), 200, HEADERS)


def refusal(error: ServiceError) -> HTMLResponse:
    logger.info("Refused an LTI launch: %s", error.code)
    facts = {"reason": error.code} | (error.facts if isinstance(error, RefusedError) else {})
    page = _PAGE.render(title="ktserve could not be opened", text=str(error), facts=facts)
    return HTMLResponse(page, error.status, HEADERS)
