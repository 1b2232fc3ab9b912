"""What a course's predictions come from: its active model, with its live estimates over it."""

from app.inference.estimates import HeldEstimates, caught_up
from app.inference.loaded import LoadedModels
from app.storage.connection.course import CourseConnection, CourseDatabase, CourseRef
from app.storage.control.serving import Serving
from models.interface import Model
from models.live.estimates import Estimates
from models.live.model import Live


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
        base = self.loaded.use(course, serving.version)
        if not self.learns(serving):
            return ServedModel(base, serving._replace(learn=False), None, None)
        if (held := self.estimates.get(course)).number < serving.estimates:
            if isinstance(source, CourseConnection):
                held = caught_up(source, held)
            else:
                held = source.read(caught_up, held)
            self.estimates.keep(course, held)
        return ServedModel(base, serving, *held)

    def for_stepping(self, course: CourseRef, serving: Serving) -> ServedModel | None:
        """A state does not depend on the estimates. None while the model is not loaded."""
        base = self.loaded.if_loaded(course, serving.version)
        serving = serving._replace(learn=self.learns(serving))
        return ServedModel(base, serving, None, None) if base else None
