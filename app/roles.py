"""What a key may do."""

from enum import StrEnum


class Role(StrEnum):
    """Each role may do all that the ones before it may."""

    READ = "read"
    WRITE = "write"
    ADMIN = "admin"

    def covers(self, needed: "Role") -> bool:
        return _RANK[self] >= _RANK[needed]


_RANK = {role: rank for rank, role in enumerate(Role)}
