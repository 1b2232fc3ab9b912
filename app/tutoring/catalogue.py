"""The questions in use, by skill, held in memory until the catalogue changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from threading import Lock

from sqlalchemy import Connection

from app.storage import questions
from app.storage.database import Database
from models.interface import Interaction, Question

PANEL_SIZE = 20


class Catalogue:
    def __init__(self, stored: Iterable[questions.StoredQuestion]) -> None:
        self._all = {}
        self.in_use: list[Question] = []
        self.retired: set[str] = set()
        by_skill = defaultdict(list)
        for each in stored:
            question = self._all[each.question_id] = Question(each.question_id, each.skills)
            if each.retired:
                self.retired.add(each.question_id)
                continue
            self.in_use.append(question)
            for skill in each.skills:
                by_skill[skill].append(question)
        self.by_skill = dict(sorted(by_skill.items()))

    def question(self, question_id: str) -> Question:
        return self._all.get(question_id) or Question(question_id)

    def after(self, answers: Sequence[Interaction]) -> "Catalogue":
        """As recording would leave it: an answer's tags fill a question that has none."""
        gained = {
            answer.question_id: answer.skills
            for answer in reversed(answers)
            if answer.skills and not self.question(answer.question_id).skills
        }
        if not gained:
            return self
        tags = {name: each.skills for name, each in self._all.items()} | dict(
            sorted(gained.items())
        )
        return Catalogue(
            questions.StoredQuestion(position, name, tags[name], None, name in self.retired)
            for position, name in enumerate(tags)
        )

    def panel(self, skill: str) -> list[Question]:
        """The questions that stand for a skill: all, or some that are spread evenly over them."""
        tagged = self.by_skill.get(skill) or [Question(None, (skill,))]
        size = min(len(tagged), PANEL_SIZE)
        return [tagged[nth * len(tagged) // size] for nth in range(size)]


class Catalogues:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = Lock()
        self._token: int | None = None
        self._held = Catalogue([])

    def current(self) -> Catalogue:
        with self._lock:
            if self._database.read(questions.token) != self._token:
                self._token, self._held = self._database.snapshot(_read)
            return self._held


def _read(connection: Connection) -> tuple[int, Catalogue]:
    return questions.token(connection), Catalogue(questions.page(connection))
