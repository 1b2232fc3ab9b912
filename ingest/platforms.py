"""The learner id of an xAPI account, whose name is unique only on its own platform.

The first platform's learners have their account names as ids. Each later platform has a prefix, as
in `b.example|42`. These ids are stored, so their form must never change.
"""

import re
from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

from ingest.ids import shortened
from models.errors import UserError
from models.spelling import canonical, canonical_learner

MAX_PLATFORMS = 1000
SEPARATOR = "|"
_MAX_ADDRESS_LENGTH = 100
_SCHEME_AND_USER = re.compile(r"^[a-z][a-z0-9+.-]*://([^/?#@]*@)?")
_DEFAULT_PORT = re.compile(r"^([^/]*):(80|443)(?=/|$)")
# Without these two, a prefix ends at its first separator, and is no part of an e-mail address.
_ESCAPES = str.maketrans({SEPARATOR: "%7c", "@": "%40", "\0": "%00"})


class TooManyPlatformsError(UserError):
    def __init__(self) -> None:
        super().__init__(f"Accounts may come from {MAX_PLATFORMS:,} home pages at most.")


class Platform(NamedTuple):
    address: str
    prefix: str
    # The one that it had before it was merged with another platform. It is never given out again.
    first_prefix: str


def address_of(home_page: str) -> str:
    """One spelling for all that differ in scheme, default port, case or trailing slashes."""
    address = _SCHEME_AND_USER.sub("", canonical(home_page.strip().lower()))
    address = _DEFAULT_PORT.sub(r"\1", address).rstrip("/")
    return shortened(address.translate(_ESCAPES), _MAX_ADDRESS_LENGTH)


class Platforms:
    """By address, in the order in which they came."""

    def __init__(self, known: Iterable[Platform] = ()) -> None:
        self.by_address = {platform.address: platform for platform in known}
        self.merged = [p for p in self.by_address.values() if p.prefix != p.first_prefix]
        self._reserved = {platform.first_prefix for platform in self.by_address.values()}

    @property
    def owns_plain_ids(self) -> bool:
        """Whether the ids without a prefix are one platform's accounts."""
        return "" in self._reserved

    def listed(self) -> list[Platform]:
        return list(self.by_address.values())

    def add(
        self,
        addresses: Iterable[str],
        in_use: Callable[[str], bool] = lambda prefix: False,
        *,
        first_too: bool = False,
    ) -> "Platforms":
        """Give each new address a prefix that no other has, and that is not `in_use` in an id."""
        for address in addresses:
            if address in self.by_address:
                continue
            if len(self.by_address) == MAX_PLATFORMS:
                raise TooManyPlatformsError
            prefix = ""
            if self.by_address or first_too:
                options = (f"{address}{f'~{n}' if n > 1 else ''}{SEPARATOR}" for n in count(1))
                prefix = next(p for p in options if p not in self._reserved and not in_use(p))
            self.by_address[address] = Platform(address, prefix, prefix)
            self._reserved.add(prefix)
        return self

    def learner_id(self, address: str | None, name: str) -> str:
        """Without an address, the name is an e-mail address or the like, and has no prefix."""
        prefix = self.by_address[address].prefix if address else ""
        head, separator, _ = canonical(name).lstrip(SEPARATOR).partition(SEPARATOR)
        if not prefix and separator and head + separator in self._reserved:
            # This name would pass for a learner of another platform.
            prefix = SEPARATOR
        return shortened(canonical_learner(prefix + canonical_learner(name))) if prefix else name

    def without_prefix(self, learner_id: str) -> str | None:
        """The account's name, if the id has a platform's prefix."""
        head, separator, name = learner_id.partition(SEPARATOR)
        return name if separator and head + separator in self._reserved else None

    def former_ids(self, learner_id: str) -> list[str]:
        """Those that the learner may have had before platforms were merged."""
        return [
            shortened(platform.first_prefix + learner_id.removeprefix(platform.prefix))
            for platform in self.merged
            if learner_id.startswith(platform.prefix)
        ]
