"""An LMS on loopback, whose LTI 1.3 is that of `lti1p3platform`, which we did not write.

The library makes the login initiation, checks the tool's authentication request, builds and signs
the id_token, makes the key set, verifies the tool's client assertion against the tool's key set,
issues and checks access tokens and their scopes, and shapes the roster and its members.

Ours are the routes, the people, the roster's pages and `Link` header, and the checks that LTI
asks for and the library leaves out: the fixed parameters of an authentication request, the
registered redirect address, and the assertion's issuer, audience and single use.
"""

import dataclasses
import functools
import json
import threading
import time
from importlib.resources import files
from urllib.parse import urlencode

import flask
import httpx2
import jwt
from jwcrypto.jwk import JWK
from lti1p3platform import exceptions
from lti1p3platform.ltiplatform import LTI1P3PlatformConfAbstract
from lti1p3platform.membership import Context
from lti1p3platform.message_launch import LTIAdvantageMessageLaunchAbstract
from lti1p3platform.oidc_login import OIDCLoginAbstract
from lti1p3platform.registration import Registration
from lti1p3platform.request import Request
from lti1p3platform.response import generate_next_link
from lti1p3platform.service_connector import NamesRoleProvisioningService
from werkzeug.serving import WSGIRequestHandler, make_server

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
ROSTER_CLAIM = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
TEACHER = "http://purl.imsglobal.org/vocab/lis/v2/membership#Instructor"
LEARNER = "http://purl.imsglobal.org/vocab/lis/v2/membership#Learner"

_AUTHENTICATION = {
    "scope": "openid",
    "response_type": "id_token",
    "response_mode": "form_post",
    "prompt": "none",
}
_ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
_REFUSALS = (
    AssertionError,
    jwt.PyJWTError,
    exceptions.LtiException,
    exceptions.MissingRequiredClaim,
    exceptions.PreflightRequestValidationException,
    exceptions.UnsupportedGrantType,
)
_COURSE_PAGE = """<!doctype html><title>{{ title }}</title><link rel="icon" href="data:,">
<a href="{{ link }}" target="_blank">Open in a new window</a>
<a href="{{ link }}">Open here</a>
<a href="{{ link }}" target="tool">Open in a frame</a>
<iframe name="tool" width="900" height="600"></iframe>"""


@functools.cache
def key_pair(name):
    """The private and the public PEM of an RSA key. A name always gives the same key."""
    key = JWK.generate(kty="RSA", size=2048)
    return key.export_to_pem(True, None).decode(), key.export_to_pem().decode()


@dataclasses.dataclass
class Course:
    """A context. `members` holds each user's entry in the roster, by id."""

    id: str
    title: str
    members: dict = dataclasses.field(default_factory=dict)

    def enrol(self, user_id, name=None, email=None, roles=(LEARNER,), custom=None, **more):
        """`custom` are the user's custom parameters, and `more` other fields of the roster."""
        member = {"user_id": user_id, "name": name, "email": email, "roles": list(roles), **more}
        if custom:
            kind = {f"{CLAIM}message_type": "LtiResourceLinkRequest"}
            member["message"] = [kind | {f"{CLAIM}custom": custom}]
        self.members[user_id] = {field: value for field, value in member.items() if value}


class Lms:
    """It is at `localhost`, which to a browser is another site than ktserve's `127.0.0.1`."""

    client_id = "ktserve-client"
    deployment_id = "1"
    page_size = 2

    def __init__(self):
        self.courses = {}
        self.requests = []  # The path of each request.
        self.refusals = []  # What the LMS found wrong with the tool's requests.
        self.replies = {}  # By path, a Flask view that answers in place of the LMS's own.
        self.claims = {}  # They replace those of each launch, and None removes one.
        self.forged = False  # Signs with a key that is not published, under the `kid` of one.
        self._published = [0]
        self._assertions = set()
        self._server = make_server("127.0.0.1", 0, self._app(), True, request_handler=_Quiet)
        self.url = self.issuer = f"http://localhost:{self._server.port}"
        self.auth_url, self.token_url = f"{self.url}/auth", f"{self.url}/token"
        self.jwks_url = f"{self.url}/jwks"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def add_tool(self, client, public_url=None):
        """Registers the ktserve that `client` reaches, in this process or over HTTP."""
        self._tool = client
        self.tool_url = public_url or str(client.base_url).rstrip("/")

    def registration(self):
        """What ktserve's `POST /admin/lti` takes."""
        ids = {name: getattr(self, name) for name in ("issuer", "client_id", "deployment_id")}
        urls = {"login_url": self.auth_url, "keys_url": self.jwks_url, "token_url": self.token_url}
        return ids | urls

    def add_course(self, course_id, title):
        self.courses[course_id] = Course(course_id, title)
        return self.courses[course_id]

    def rotate_keys(self, keep_old=False):
        self._published = [self._published[0] + 1, *(self._published if keep_old else [])]

    def page(self, course_id, user_id):
        """The address of the course's page, as this user sees it."""
        return f"{self.url}/courses/{course_id}?{urlencode({'user': user_id})}"

    def authenticate(self, browser, course_id, user_id, method="GET"):
        """Follows the link as far as the LMS's form, and gives its `id_token` and `state`.

        `browser` is an HTTP client of ktserve's, which keeps the cookies.
        """
        login = httpx2.URL(self._login_url(course_id, user_id))
        fields = {"params" if method == "GET" else "data": dict(login.params)}
        reply = browser.request(method, login.path, **fields, follow_redirects=False)
        assert reply.has_redirect_location, reply.text
        accept = {"Accept": "application/json"}
        form = httpx2.get(reply.headers["location"], headers=accept, trust_env=False)
        assert form.is_success, form.text
        return {name: form.json()[name] for name in ("id_token", "state")}

    def launch(self, browser, course_id, user_id):
        """ktserve's reply to the launch. A redirect is not followed."""
        form = self.authenticate(browser, course_id, user_id)
        return browser.post("/lti/launch", data=form, follow_redirects=False)

    def _platform(self):
        private, public = key_pair(self._published[0])
        registration = (
            Registration()
            .set_iss(self.issuer)
            .set_client_id(self.client_id)
            .set_deployment_id(self.deployment_id)
            .set_platform_private_key(private)
            .set_platform_public_key(public)
            .set_oidc_login_url(f"{self.tool_url}/lti/login")
            .set_launch_url(f"{self.tool_url}/lti/launch")
            .set_tool_key_set_url(f"{self.tool_url}/lti/jwks")
        )
        if self.forged:
            registration.set_platform_private_key(key_pair("unpublished")[0])
            registration.get_kid = lambda: Registration.get_jwk(public)["kid"]
        return _Platform(registration=registration, tool=self._tool)

    def _login_url(self, course_id, user_id):
        login = _Login(None, self._platform())
        login.set_lti_message_hint(course_id=course_id)
        return login.initiate_login(user_id)

    def _roster_url(self, course_id):
        return f"{self.url}/courses/{course_id}/members"

    def _app(self):
        app = flask.Flask(__name__)
        app.before_request(self._note)
        for refusal in _REFUSALS:
            app.register_error_handler(refusal, self._refuse)
        # Moodle's paths too, so that it can be registered as the docs and the dashboard do Moodle.
        for view, methods, paths in (
            (self._key_set, ["GET"], ["/jwks", "/mod/lti/certs.php"]),
            (self._authorize, ["GET", "POST"], ["/auth", "/mod/lti/auth.php"]),
            (self._token, ["POST"], ["/token", "/mod/lti/token.php"]),
        ):
            for path in paths:
                app.add_url_rule(path, path, view, methods=methods)
        app.get("/courses/<course_id>")(self._course_page)
        app.get("/courses/<course_id>/link")(self._link)
        app.get("/courses/<course_id>/members")(self._roster)
        app.get("/favicon.ico")(lambda: ("", 204))
        return app

    def _note(self):
        self.requests.append(flask.request.path)
        return self.replies.get(flask.request.path, lambda: None)()

    def _refuse(self, error):
        self.refusals.append(f"{flask.request.path}: {error!r}")
        return {"error": "invalid_request", "error_description": repr(error)}, 400

    def _key_set(self):
        return {"keys": [Registration.get_jwk(key_pair(name)[1]) for name in self._published]}

    def _course_page(self, course_id):
        link = f"/courses/{course_id}/link?{flask.request.query_string.decode()}"
        title = self.courses[course_id].title
        return flask.render_template_string(_COURSE_PAGE, title=title, link=link)

    def _link(self, course_id):
        return flask.redirect(self._login_url(course_id, flask.request.args["user"]))

    def _authorize(self):
        asked = flask.request.values
        assert {name: asked.get(name) for name in _AUTHENTICATION} == _AUTHENTICATION
        assert asked.get("redirect_uri") == f"{self.tool_url}/lti/launch"
        course = self.courses[asked["lti_message_hint"]]
        user = course.members[asked["login_hint"]]
        launch = _Launch(_Request(flask.request), self._platform())
        launch.set_user_data(user["user_id"], user["roles"], user.get("name"), user.get("email"))
        launch.set_launch_context_claim(course.id, context_title=course.title)
        launch.set_resource_link_claim(f"link-{course.id}")
        launch.set_nrps(self._roster_url(course.id))
        for message in user.get("message", []):
            launch.set_custom_parameters_claim(message[f"{CLAIM}custom"])
        launch.changes = self.claims
        return launch.lti_launch()

    def _token(self):
        form, platform = flask.request.form, self._platform()
        granted = platform.get_access_token(form)
        claims = platform.tool_validate_and_decode(form["client_assertion"])
        assert form["client_assertion_type"] == _ASSERTION_TYPE
        assert claims.keys() >= {"iss", "sub", "aud", "iat", "exp", "jti"}
        assert claims["iss"] == claims["sub"] == self.client_id
        assert claims["aud"] in (flask.request.base_url, [flask.request.base_url])
        assert claims["jti"] not in self._assertions
        self._assertions.add(claims["jti"])
        return granted

    def _roster(self, course_id):
        url = self._roster_url(course_id)
        roster = _Roster(_Request(flask.request), self._platform(), url)
        roster.course, roster.page_size = self.courses[course_id], self.page_size
        reply = roster.handle_resp(roster.handle_get_members)
        if reply.code != 200:
            self.refusals.append(f"{flask.request.path}: {reply.message}")
            return reply.message, reply.code
        headers = {"Content-Type": reply.media_type}
        # The library puts the next page in the body, and the standard in a header.
        reply.result.pop("next", None)
        if roster.next_page:
            query = urlencode({**flask.request.args, "page": roster.next_page})
            headers["Link"] = generate_next_link(f"{url}?{query}")
        return json.dumps(reply.result), headers


def school():
    """An LMS whose course 7a has a teacher and three pupils. Ids are numbers, as Moodle's are."""
    lms = Lms()
    course = lms.add_course("7a", "Maths 7A")
    course.enrol("2", "Tess Okafor", "tess@school.example", roles=[TEACHER])
    course.enrol("11", "Ada Byron", "ada@school.example")
    course.enrol("12", "José Núñez", "jose@school.example")
    course.enrol("13", "İpek Kaya", "ipek@school.example")
    return lms


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class _Request(Request):
    def build_metadata(self, request):
        query, form = request.args.to_dict(), request.form.to_dict()
        if "page" in query:
            query["page"] = int(query["page"])
        metadata = {"method": request.method, "headers": request.headers}
        return metadata | {"get_data": query, "form_data": form}


class _Platform(LTI1P3PlatformConfAbstract):
    def init_platform_config(self, registration, tool):
        self._registration, self._tool = registration, tool

    def get_registration_by_params(self):
        return self._registration

    def fetch_public_key(self, key_set_url):
        return self._tool.get(httpx2.URL(key_set_url).path, headers={"Authorization": ""}).json()


class _Login(OIDCLoginAbstract):
    def set_lti_message_hint(self, course_id):
        self._lti_message_hint = course_id

    def get_redirect(self, url):
        return url


class _Launch(LTIAdvantageMessageLaunchAbstract):
    def get_launch_data(self):
        message, state = super().get_launch_data()
        if self.changes.keys() & {"iat", "exp"}:
            # The library would write both anew as it signs.
            now = int(time.time())
            message |= {"iat": now, "exp": now + self.id_token_expiration}
            self.set_id_token_expiration(None)
        changed = message | self.changes
        return {name: value for name, value in changed.items() if value is not None}, state

    def render_launch_form(self, launch_data):
        if flask.request.accept_mimetypes.best == "application/json":
            return launch_data
        form = files("lti1p3platform") / "framework/templates/launch.html"
        return flask.render_template_string(form.read_text(), **launch_data)


class _Roster(NamesRoleProvisioningService):
    next_page = None

    def get_context_by_id(self):
        return Context(self.course.id, self.course.id, self.course.title)

    def is_resource_link_valid(self, context_id, resource_link_id):
        return resource_link_id == f"link-{context_id}"

    def get_member_data_page(self, page=1, limit=None, role=None, rlid=None):
        size = min(int(limit or self.page_size), self.page_size)
        members = [
            # Custom parameters belong to a link, so they come only when one is named.
            {field: value for field, value in member.items() if rlid or field != "message"}
            for member in self.course.members.values()
            if not role or any(each.endswith(role) for each in member["roles"])
        ]
        if page * size < len(members):
            self.next_page = page + 1
        content = members[(page - 1) * size : page * size]
        return {"content": content, "has_next": bool(self.next_page)}
