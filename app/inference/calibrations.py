"""A process's copies of the courses' calibrations."""

from app.memory import BoundedCache
from app.storage.connection.course import CourseConnection
from app.storage.control import calibrations
from models.mastery.calibration import Calibration

_MAX_BYTES = 32 << 20
_EMPTY_BYTES, _SKILL_BYTES = 2000, 300


class HeldCalibrations:
    def __init__(self) -> None:
        self._held: BoundedCache[calibrations.Stored] = BoundedCache(_MAX_BYTES)

    def get(self, connection: CourseConnection, token: int) -> Calibration:
        """`token` must be of the connection's snapshot."""
        held = self._held.get(connection.course)
        if held is None or held.token != token:
            held = calibrations.read(connection)
            self._held.put(connection.course, held, _footprint(held.calibration))
        return held.calibration


def _footprint(calibration: Calibration) -> int:
    # It holds them a second time, in a form that is quicker to look up.
    of_questions = 2 * (calibration.keys.nbytes + calibration.questions.nbytes)
    return _EMPTY_BYTES + _SKILL_BYTES * len(calibration.skills) + of_questions
