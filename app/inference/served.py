"""What a course's predictions come from: its active model, with its live estimates over it."""

from zlib import crc32

from app.inference.estimates import HeldEstimates, caught_up
from app.inference.loaded import LoadedModels
from app.storage.connection.course import CourseConnection, CourseDatabase, CourseRef
from app.storage.control import renames
from app.storage.control.serving import Serving
from models.interface import Model
from models.live.estimates import Estimates
from models.live.model import Live
from models.starter import STARTER


class ServedModel(Live):
    """In a course that learns, past answers count under today's tags, and not those they came with.

    `version` then names those tags too, so that retagging makes every cached state stale.
    """

    def __init__(
        self, base: Model, serving: Serving, number: int | None, estimates: Estimates | None
    ) -> None:
        super().__init__(base, estimates)
        self.serving = serving
        self.estimates_number = number
        if serving.learn:
            self.version += f"/{serving.tags_token:x}"
        if renames.decode(serving.renames):
            self.version += f"/{crc32(serving.renames.encode()):x}"

    @property
    def edition(self) -> tuple[str, int]:
        """While it stays the same, so does what `look_up` gives for the course's questions."""
        return self.version, self.serving.catalogue_token


class ServedModels:
    def __init__(self, loaded: LoadedModels, *, learn: bool) -> None:
        self.loaded = loaded
        self.estimates = HeldEstimates()
        self._learn = learn

    def learns(self, serving: Serving) -> bool:
        return self._learn and serving.learn

    def use(self, source: CourseDatabase | CourseConnection, serving: Serving) -> ServedModel:
        """For predictions. Raises `StillLoadingError` rather than wait for the model."""
        course = source.course
        base = self._as_named(course, serving, self.loaded.use(course, serving.version))
        if not self.learns(serving):
            return ServedModel(base, serving._replace(learn=False), None, None)
        held = self.estimates.get(course, serving.estimates_token)
        if held.token != serving.estimates_token:
            if isinstance(source, CourseConnection):
                held = caught_up(source, held)
            else:
                held = source.read(caught_up, held)
            self.estimates.keep(course, held)
        return ServedModel(base, serving, held.number, held.estimates)

    def for_stepping(self, course: CourseRef, serving: Serving) -> ServedModel | None:
        """A state does not depend on the estimates. None while the model is not loaded."""
        base = self.loaded.if_loaded(course, serving.version)
        serving = serving._replace(learn=self.learns(serving))
        if base is None:
            return None
        return ServedModel(self._as_named(course, serving, base), serving, None, None)

    def _as_named(self, course: CourseRef, serving: Serving, base: Model) -> Model:
        """Where past answers count under today's tags, `starter` has no use for old names."""
        if serving.version == STARTER and self.learns(serving):
            return base
        return self.loaded.renamed(course, base, renames.decode(serving.renames))
