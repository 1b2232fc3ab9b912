"""The two clients. They differ only in how they wait."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx2
import tenacity

from ktserve_client import calls
from ktserve_client.types import Id
from ktserve_client.wire import Call, Pages, no_reply, segment

P = ParamSpec("P")
T = TypeVar("T")


class _Base:
    def __init__(
        self,
        url: str,
        key: str,
        course: Id | None = None,
        *,
        timeout: float = 10,
        retry_seconds: float = 30,
        **http_options: Any,
    ) -> None:
        """`timeout` bounds each wait on the network, and no retry begins after `retry_seconds`.

        `http_options`, such as `verify` or `proxy`, go to the client of httpx2.
        """
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("The URL must begin with http:// or https://.")
        key = key.strip()
        # The HTTP library's own error would quote the key.
        if not (key and key.isascii() and key.isprintable()):
            raise ValueError("The key is empty, or has a character that no key has.")
        self._prefix = "" if course is None else f"/courses/{segment(course)}"
        self._retry_seconds = retry_seconds
        headers = {**http_options.pop("headers", {}), "Authorization": f"Bearer {key}"}
        self._open(base_url=url, headers=headers, timeout=timeout, **http_options)

    def _open(self, **options: Any) -> None:
        raise NotImplementedError


def _method(
    make: Callable[Concatenate[str, P], Call[T]],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(make)
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._send(make(self._prefix, *args, **kwargs))

    return method


def _listing(
    make: Callable[Concatenate[str, P], Pages[T]],
) -> Callable[Concatenate["Client", P], Iterator[T]]:
    @wraps(make)
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        pages: Pages[T] | None = make(self._prefix, *args, **kwargs)
        while pages:
            page = self._send(pages.call)
            yield from page[pages.name]
            pages = pages.after(page)

    return method


def _async_method(
    make: Callable[Concatenate[str, P], Call[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(make)
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._send(make(self._prefix, *args, **kwargs))

    return method


def _async_listing(
    make: Callable[Concatenate[str, P], Pages[T]],
) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[T]]:
    @wraps(make)
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        pages: Pages[T] | None = make(self._prefix, *args, **kwargs)
        while pages:
            page = await self._send(pages.call)
            for item in page[pages.name]:
                yield item
            pages = pages.after(page)

    return method


class Client(_Base):
    """A client of one course. Keep one for the life of a program: threads may share it."""

    record = _method(calls.record)
    record_many = _method(calls.record_many)
    next = _method(calls.next_step)
    predictions = _method(calls.predictions)
    all_predictions = _listing(calls.all_predictions)
    mastery = _method(calls.mastery)
    reviews = _method(calls.reviews)
    answers = _listing(calls.answers)
    regrade = _method(calls.regrade)
    withdraw = _method(calls.withdraw)
    merge = _method(calls.merge)
    unmerge = _method(calls.unmerge)
    token = _method(calls.token)
    erase = _method(calls.erase)
    learners = _listing(calls.learners)
    questions = _listing(calls.questions)
    put_questions = _method(calls.put_questions)
    question_answers = _listing(calls.question_answers)
    regrade_question = _method(calls.regrade_question)
    delete_question = _method(calls.delete_question)
    put_skills = _method(calls.put_skills)
    rename_skill = _method(calls.rename_skill)
    put_names = _method(calls.put_names)
    put_group = _method(calls.put_group)
    put_course = _method(calls.put_course)
    create_key = _method(calls.create_key)
    list_keys = _method(calls.list_keys)
    revoke_key = _method(calls.revoke_key)
    register_lms = _method(calls.register_lms)
    registrations = _method(calls.registrations)
    remove_lms = _method(calls.remove_lms)
    pairs = _method(calls.pairs)
    merge_pairs = _method(calls.merge_pairs)
    imports = _method(calls.imports)
    undo_import = _method(calls.undo_import)
    request = _method(calls.request)

    def _open(self, **options: Any) -> None:
        self._http = httpx2.Client(**options)

    def _send(self, call: Call[T]) -> T:
        retrying = tenacity.Retrying(**call.retry_policy(self._retry_seconds))
        try:
            return call.read(retrying(self._http.request, **call.arguments()))
        except httpx2.RequestError as error:
            raise no_reply(error) from error

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Base):
    """`Client` for `await` and `async for`."""

    record = _async_method(calls.record)
    record_many = _async_method(calls.record_many)
    next = _async_method(calls.next_step)
    predictions = _async_method(calls.predictions)
    all_predictions = _async_listing(calls.all_predictions)
    mastery = _async_method(calls.mastery)
    reviews = _async_method(calls.reviews)
    answers = _async_listing(calls.answers)
    regrade = _async_method(calls.regrade)
    withdraw = _async_method(calls.withdraw)
    merge = _async_method(calls.merge)
    unmerge = _async_method(calls.unmerge)
    token = _async_method(calls.token)
    erase = _async_method(calls.erase)
    learners = _async_listing(calls.learners)
    questions = _async_listing(calls.questions)
    put_questions = _async_method(calls.put_questions)
    question_answers = _async_listing(calls.question_answers)
    regrade_question = _async_method(calls.regrade_question)
    delete_question = _async_method(calls.delete_question)
    put_skills = _async_method(calls.put_skills)
    rename_skill = _async_method(calls.rename_skill)
    put_names = _async_method(calls.put_names)
    put_group = _async_method(calls.put_group)
    put_course = _async_method(calls.put_course)
    create_key = _async_method(calls.create_key)
    list_keys = _async_method(calls.list_keys)
    revoke_key = _async_method(calls.revoke_key)
    register_lms = _async_method(calls.register_lms)
    registrations = _async_method(calls.registrations)
    remove_lms = _async_method(calls.remove_lms)
    pairs = _async_method(calls.pairs)
    merge_pairs = _async_method(calls.merge_pairs)
    imports = _async_method(calls.imports)
    undo_import = _async_method(calls.undo_import)
    request = _async_method(calls.request)

    def _open(self, **options: Any) -> None:
        self._http = httpx2.AsyncClient(**options)

    async def _send(self, call: Call[T]) -> T:
        retrying = tenacity.AsyncRetrying(**call.retry_policy(self._retry_seconds))
        try:
            return call.read(await retrying(self._http.request, **call.arguments()))
        except httpx2.RequestError as error:
            raise no_reply(error) from error

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
