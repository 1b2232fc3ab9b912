"""The Python client against the OpenAPI document."""

import json
import re
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import httpx2
import jsonschema_rs

from ktserve_client import AsyncClient, Client, types
from ktserve_client.wire import Pages
from tests.support.processes import ADMIN_KEY
from tests.support.requests import ok

ANSWER = {"question_id": "q1", "correct": True}
# A use of each method, with every option that it puts in a URL.
USES = {
    "put_course": {"name": "Algebra", "learn": False},
    "put_questions": {
        "questions": [
            {"question_id": "q1", "skills": ["a"]},
            {"question_id": "old", "skills": ["a"], "void": True},
            {"question_id": "unused"},
        ]
    },
    "put_skills": {"skills": [{"skill": "a", "threshold": 0.9}]},
    "put_group": {"group_id": "g", "learner_ids": ["l1"]},
    "put_names": {"names": {"l1": "Ann"}},
    "record": {"learner_id": "l1", **ANSWER, "event_id": "e1"},
    "record_many": {"answers": [{"learner_id": "l1", **ANSWER}], "partial": True},
    "next": {"learner_id": "l1", "answer": ANSWER, "strategy": "target"},
    "predictions": {"learner_id": "l1", "question_ids": ["q1"], "at": "now"},
    "all_predictions": {"learner_id": "l1", "skills": ["a"], "at": "now", "page_size": 1},
    "mastery": {"learner_id": "l1", "skills": ["a"], "at": "now"},
    "reviews": {
        "learner_id": "l1",
        "question_ids": ["q1"],
        "skills": ["a"],
        "limit": 5,
        "at": "now",
    },
    "answers": {"learner_id": "l1", "newest_first": True, "page_size": 1},
    "learners": {"group": "g", "search": "ann", "page_size": 1},
    "questions": {"skills": ["a"], "statuses": ["retired", "void"], "page_size": 1},
    "question_answers": {"question_id": "q1", "group": "g", "page_size": 1},
    "regrade_question": {"question_id": "q1", "to": "inverted"},
    "delete_question": {"question_id": "unused"},
    "regrade": {"learner_id": "l1", "event_id": "e1", "correct": True, "score": 0.5},
    "withdraw": {"learner_id": "l1", "event_id": "e1"},
    "merge": {"learner_id": "l1", "into": "l2"},
    "unmerge": {"learner_id": "l1"},
    "token": {"learner_id": "l2", "seconds": 60, "write": True},
    "erase": {"learner_id": "l1"},
    "rename_skill": {"old": "a", "new": "b"},
    "create_key": {"role": "read", "name": "Mr Li", "courses": ["algebra"], "groups": ["g"]},
    "list_keys": {},
    "revoke_key": {"cascade": True},
    "register_lms": {
        "issuer": "https://lms.example",
        "client_id": "c",
        "deployment_id": "1",
        **{f"{each}_url": f"https://lms.example/{each}" for each in ("login", "keys", "token")},
    },
    "registrations": {},
    "remove_lms": {},
    "pairs": {},
    "merge_pairs": {"pairs": []},
    "imports": {},
    "undo_import": {},
    "request": {"method": "GET", "path": "/admin/jobs", "limit": 1},
}
SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def methods(client):
    return {name: each.__wrapped__ for name, each in vars(client).items() if name in USES}


def operation_of(document, request):
    (found,) = (
        operations[request.method.lower()]
        for path, operations in document["paths"].items()
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), request.url.path)
    )
    return found


def json_schema(part):
    return part["content"]["application/json"]["schema"]


def alternatives(schema, schemas):
    if "$ref" in schema:
        return alternatives(schemas[schema["$ref"].rpartition("/")[2]], schemas)
    choices = None if "type" in schema else schema.get("anyOf") or schema.get("oneOf")
    return [one for each in choices for one in alternatives(each, schemas)] if choices else [schema]


def describes(hint, schema, schemas):
    """Whether a type is that of every reply that follows the schema."""
    hints = get_args(hint) if isinstance(hint, UnionType) or get_origin(hint) is Union else [hint]
    return all(
        any(describes_one(each, choice, schemas) for each in hints)
        for choice in alternatives(schema, schemas)
    )


def describes_one(hint, schema, schemas):
    if is_typeddict(hint):
        fields, hints = schema.get("properties", {}), get_type_hints(hint)
        return (
            hints.keys() == fields.keys() - {"next_cursor"}
            and hint.__required_keys__ <= set(schema.get("required", ()))
            and all(describes(hints[name], fields[name], schemas) for name in hints)
        )
    if get_origin(hint) is list:
        return "items" in schema and describes(*get_args(hint), schema["items"], schemas)
    if get_origin(hint) is Literal:
        return set(get_args(hint)) == set(schema.get("enum", ()))
    if get_origin(hint) is dict:
        return schema.get("type") == "object"
    return hint is Any or SCALARS[hint] == schema.get("type")


def test_both_clients_have_the_same_methods_and_each_has_a_use_here():
    assert methods(Client) == methods(AsyncClient)
    for client, close in ((Client, "close"), (AsyncClient, "aclose")):
        assert {name for name in dir(client) if name[0] != "_"} == {*USES, close}


def test_each_method_sends_and_returns_what_the_document_says(embedded, service):
    document, sent = ok(embedded.get("/openapi.json")), []
    schemas = document["components"]["schemas"]
    transport = httpx2.MockTransport(lambda request: sent.append(request) or service(request))
    client = Client("http://testserver", ADMIN_KEY, "algebra", transport=transport)
    for name, given in USES.items():
        arguments = given
        if name == "undo_import":
            log = "learner_id,question_id,correct\nl9,q9,1"
            stored = ok(embedded.post("/courses/algebra/admin/import?name=log.csv", content=log))
            arguments = {"import_id": stored["import_id"]}
        if name == "revoke_key":
            arguments = {"key_id": client.create_key("send", all_courses=True)["key_id"], **given}
        if name == "remove_lms":
            (registered,) = client.registrations()["registrations"]
            arguments = {"registration_id": registered["registration_id"]}
        result = getattr(client, name)(**arguments)
        assert result is None or list(result), name
        request, operation = sent[-1], operation_of(document, sent[-1])
        assert set(request.url.params) <= {
            each["name"] for each in operation.get("parameters", ())
        }, name
        if request.content:
            schema = json_schema(operation["requestBody"]) | {"components": {"schemas": schemas}}
            jsonschema_rs.validate(schema, json.loads(request.content))

        returned = get_type_hints(methods(Client)[name])["return"]
        (hint,) = get_args(returned)
        if result is None:
            assert hint in (None, NoneType)
            assert "204" in operation["responses"]
            continue
        replies = alternatives(
            json_schema(operation["responses"][min(operation["responses"])]), schemas
        )
        if get_origin(returned) is Pages:
            listed = methods(Client)[name]("", **arguments).name
            hint, replies = list[hint], [replies[0]["properties"][listed]]
        assert any(describes(hint, reply, schemas) for reply in replies), f"Update {hint}."


def test_the_request_types_have_every_field_of_the_document(embedded):
    document = ok(embedded.get("/openapi.json"))
    step = json_schema(document["paths"]["/learners/{learner_id}/next"]["post"]["requestBody"])
    assert {"answer", *get_type_hints(types.NextOptions)} == set(step["properties"])
    for shape in (types.Interaction, types.QuestionChange, types.SentSkill, types.NewRegistration):
        schema = document["components"]["schemas"][shape.__name__]
        assert set(get_type_hints(shape)) == set(schema["properties"])
        assert shape.__required_keys__ == set(schema["required"])
