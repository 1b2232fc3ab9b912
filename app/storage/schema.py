"""The tables. A change here needs a migration; a test compares the two."""

from datetime import datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Dialect,
    Double,
    ForeignKeyConstraint,
    FromClause,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    and_,
    bindparam,
    false,
    true,
)
from sqlalchemy.schema import SchemaItem

from app.answers.clock import from_micros, to_micros


class Moment(TypeDecorator[datetime]):
    """A time that is stored as microseconds. The log's own times stay integers, for speed."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else to_micros(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else from_micros(value)


# Ids are opaque, so they compare as bytes, whatever the database's locale.
Id = Text().with_variant(Text(collation="C"), "postgresql")
Serial = BigInteger().with_variant(Integer(), "sqlite")

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
    }
)

# Statements on a course's tables name it by this, which `CourseConnection` binds.
THIS_COURSE = bindparam("this_course", type_=BigInteger)


def in_course(*tables: FromClause) -> ColumnElement[bool]:
    return and_(*(table.c.course == THIS_COURSE for table in tables))


def _course_table(name: str, *items: SchemaItem, **options: Any) -> Table:
    """The course leads each of its keys, so that its rows lie together and can be sharded."""
    course = Column("course", BigInteger, primary_key=True, autoincrement=False)
    return Table(name, metadata, course, *items, info={"by_course": True}, **options)


courses = Table(
    "courses",
    metadata,
    # 1 for `default`. Others are random, so that none is ever used again, even after a restore.
    Column("course", BigInteger, primary_key=True, autoincrement=False),
    # Null once the course is deleted, until its rows have been removed.
    Column("course_id", Id, unique=True),
    Column("name", Text),
    Column("learn", Boolean, nullable=False, server_default=true()),
    Column("created_at", Moment, nullable=False),
    # Random, for the marks that erasures leave.
    Column("salt", LargeBinary, nullable=False),
    # Whether there are marks from schema 0001, which have ids as they were sent.
    Column("old_marks", Boolean, nullable=False, server_default=false()),
    # The chance of recall at which a review falls due.
    Column("retention", Double, nullable=False, server_default="0.9"),
    Column("flashcards", Boolean),  # Null leaves it to how each learner studies.
)

learners = _course_table(
    "learners",
    # Random. It stands for the learner in the log and in the cache.
    Column("surrogate", BigInteger, primary_key=True),
    Column("learner_id", Id, nullable=False),
    # Random, and new with every change to the learner's log. A cached state must carry it.
    Column("token", BigInteger, nullable=False),
    # Answers that count, and answers ever stored.
    Column("interactions", Integer, nullable=False),
    Column("arrivals", Integer, nullable=False),
    Column("last_order_key", BigInteger, nullable=False),
    Column("last_received_at", BigInteger, nullable=False),
    # Random, and new with every change other than added answers. A cached state of the same
    # lineage can catch up by reading those answers alone, if none went in before its last.
    Column("lineage", BigInteger, nullable=False),
    UniqueConstraint("course", "learner_id"),
    sqlite_with_rowid=False,
)

# No foreign key and no further index, because each costs every answer. Rows are written only while
# the learner's row is locked.
interactions = _course_table(
    "interactions",
    Column("learner", BigInteger, primary_key=True),
    # A learner's answers count in order of (order_key, arrival).
    Column("order_key", BigInteger, primary_key=True),
    Column("arrival", Integer, primary_key=True),
    Column("event_id", Id, nullable=False),
    Column("question_id", Id, nullable=False),
    # A JSON array: the question's tags when the answer was stored.
    Column("skills", Text, nullable=False),
    # Null once the answer is withdrawn: read the log where `COUNTS`.
    Column("correct", Boolean),
    Column("answered_at", BigInteger),
    Column("received_at", BigInteger, nullable=False),
    Column("metadata", Text),
    # Of the answer as first sent; see `app.answers.answer`.
    Column("digest", BigInteger, nullable=False),
    Column("extras_digest", BigInteger),
    # The result as first sent, once the answer has been regraded over HTTP or withdrawn.
    Column("first_correct", Boolean),
    Column("first_score", Double),
    Column("score", Double),
    Column("duration_seconds", Double),
    Column("hints", Integer),
    # True while its question is void, and otherwise null.
    Column("void", Boolean),
    # The imports that hold it, and what they replaced; see `app.storage.imports.holders`.
    Column("imports", Id),
    Column("replaced", Text),
    Index(None, "course", "learner", "event_id", unique=True),
    sqlite_with_rowid=False,
)
# Not withdrawn. A void answer stands, and is listed and exported, but does not count.
STANDS = interactions.c.correct.is_not(None)
COUNTS = STANDS & interactions.c.void.is_(None)

# Derived from the log; see `app.inference.checkpoints`. They go with their learner.
checkpoints = _course_table(
    "checkpoints",
    Column("learner", BigInteger, primary_key=True),
    Column("slot", Integer, primary_key=True),
    Column("state", LargeBinary, nullable=False),
    ForeignKeyConstraint(
        ["course", "learner"], ["learners.course", "learners.surrogate"], ondelete="CASCADE"
    ),
)

# Whose answer each xAPI statement is. One that was voided before it came has no learner yet.
statements = _course_table(
    "statements",
    Column("statement_id", Id, primary_key=True),
    Column("learner", BigInteger),
    Column("voided", Boolean, nullable=False),
    # The import that alone has voided it, and as JSON what its answer was until then.
    Column("voided_by", Integer),
    Column("replaced", Text),
    sqlite_with_rowid=False,
)

# See `app.storage.imports.register`.
imports = _course_table(
    "imports",
    # Higher than that of any other import when it begins.
    Column("number", Integer, primary_key=True),
    Column("import_id", Id, nullable=False),
    Column("name", Text),
    Column("format", Text, nullable=False),
    Column("fingerprint", BigInteger),
    Column("actor", Text, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("status", Text, nullable=False),
)

# See `app.storage.imports.edits`.
import_edits = _course_table(
    "import_edits",
    Column("kind", Id, primary_key=True),
    Column("name", Id, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("replaces", Boolean, nullable=False),
    Column("content", Text, nullable=False),
    sqlite_with_rowid=False,
)

# See `ingest.platforms`.
platforms = _course_table(
    "platforms",
    Column("address", Id, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("prefix", Id, nullable=False),
    Column("first_prefix", Id, nullable=False),
)

# See `app.storage.log.aliases`.
aliases = _course_table(
    "aliases",
    Column("alias", Id, primary_key=True),
    Column("learner_id", Id, nullable=False),
    # For an undo: whom it joined, its place among the learner's merges, and what it brought.
    Column("merged_into", Id, nullable=False),
    Column("step", Integer, nullable=False),
    Column("moved", JSON, nullable=False),
    # With the course first, a plan made while the table is empty could take this to find an alias.
    Index(None, "learner_id", "course"),
)

# Marks of erased learners, and of their answers; see `app.storage.privacy.tombstones`.
erasures = _course_table(
    "erasures",
    Column("mark", BigInteger, primary_key=True),
    Column("erased_at", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The pseudonym under which the marks of a learner with several ids were left, by each id's mark.
erased_aliases = _course_table(
    "erased_aliases",
    Column("mark", BigInteger, primary_key=True),
    Column("pseudonym", Id, primary_key=True),
    sqlite_with_rowid=False,
)

tombstones = _course_table(
    "tombstones",
    Column("mark", BigInteger, primary_key=True),
    Column("answers", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# See `app.storage.log.renamed`.
renamed_learners = _course_table(
    "renamed_learners",
    Column("surrogate", BigInteger, primary_key=True),
    Column("renamed_at", Moment, nullable=False),
)

questions = _course_table(
    "questions",
    # It rises as a course's questions are added.
    Column("position", BigInteger, primary_key=True),
    Column("question_id", Id, nullable=False),
    Column("skills", Text, nullable=False),
    Column("text", Text),
    Column("retired", Boolean, nullable=False),
    # Set before its first answer is stored. Only the log can say whether any are left.
    Column("answered", Boolean, nullable=False),
    # `question` or `tags`: what came from the active bundle, and goes when another is chosen.
    Column("borrowed", Text),
    # Its answers do not count.
    Column("void", Boolean, nullable=False, server_default=false()),
    # Only answers brought it, so it goes with the last of them.
    Column("from_answers", Boolean, nullable=False, server_default=false()),
    # How many there are to choose from, and the share of newcomers expected to fail.
    Column("options", Integer),
    Column("prior_difficulty", Double),
    UniqueConstraint("course", "question_id"),
)

# `questions.skills` again, as an index by skill.
question_skills = _course_table(
    "question_skills",
    Column("skill", Id, primary_key=True),
    Column("question", BigInteger, primary_key=True),
    Index(None, "course", "question"),
    sqlite_with_rowid=False,
)

# One row a course, which whoever changes its questions locks first. The token is random, and new
# whenever a question is added or deleted, or changes in more than its text.
catalogue = _course_table(
    "catalogue",
    Column("token", BigInteger, nullable=False),
    # Random, and new whenever a question that has answers is retagged.
    Column("tags_token", BigInteger, nullable=False, server_default="0"),
)

# The latest changes: the token that each left, and its questions' positions as a JSON array.
catalogue_changes = _course_table(
    "catalogue_changes",
    Column("number", BigInteger, primary_key=True),
    Column("token", BigInteger, nullable=False),
    Column("positions", Text, nullable=False),
    UniqueConstraint("course", "token"),
)

# Only those that have a prerequisite or a threshold. `prerequisites` is a JSON array.
skills = _course_table(
    "skills",
    Column("skill", Id, primary_key=True),
    Column("prerequisites", Text, nullable=False),
    Column("threshold", Double),
    Column("emptied", Boolean, nullable=False, server_default=false()),
)

# Apart from `learners`, whose row every answer rewrites.
learner_names = _course_table(
    "learner_names",
    Column("learner_id", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("imports", Text),  # those that gave it, as in `interactions`
    sqlite_with_rowid=False,
)

groups = _course_table("groups", Column("group_id", Id, primary_key=True))

group_members = _course_table(
    "group_members",
    Column("group_id", Id, primary_key=True),
    Column("learner_id", Id, primary_key=True),
    Index(None, "course", "learner_id"),
    sqlite_with_rowid=False,
)

# The groups that follow an LMS; see `app.storage.log.lms_classes`.
lms_classes = _course_table(
    "lms_classes",
    Column("group_id", Id, primary_key=True),
    # No foreign key: a class outlives its registration, and follows it again if it is added back.
    Column("registration_id", Id, nullable=False),
    Column("context_id", Id, nullable=False),
    Column("title", Text, nullable=False),
    Column("roster_url", Text),
    Column("tried_at", Moment, nullable=False, server_default="0"),
    Column("fetched_at", Moment),
    Column("error", Text),
    UniqueConstraint("course", "registration_id", "context_id"),
)

# See `app.storage.log.roster_ids`. Ids are as the roster gave them, so a merge changes no row.
roster_ids = _course_table(
    "roster_ids",
    Column("group_id", Id, primary_key=True),
    Column("learner_id", Id, primary_key=True),
    Column("other_id", Id, primary_key=True),
    Column("kind", Text, nullable=False),
    # A merge of the two was undone. Such a row outlasts later rosters.
    Column("undone", Boolean, nullable=False, server_default=false()),
    sqlite_with_rowid=False,
)

models = _course_table(
    "models",
    Column("version", Id, primary_key=True),
    # It rises as a course's versions are added.
    Column("position", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("manifest", JSON(none_as_null=True)),
    # The bundle's URL in an object store. Without one, its files are in `bundle_files`.
    Column("location", Text),
    # The latest measure of its live quality.
    Column("quality", JSON(none_as_null=True)),
    Column("added_at", Moment, nullable=False),
    # Made by a retraining that nobody asked for. Only such versions are pruned unasked.
    Column("automatic", Boolean, nullable=False, server_default=false()),
    # Copied from another course, and so trained on none of this one's answers.
    Column("inherited", Boolean, nullable=False, server_default=false()),
    # See `app.storage.control.renames`.
    Column("renames", Text, nullable=False, server_default="[]"),
)


def _a_version(column: str) -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["course", column], ["models.course", "models.version"])


bundle_files = _course_table(
    "bundle_files",
    Column("version", Id, primary_key=True),
    Column("name", Id, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
    _a_version("version"),
)

# One row a course.
deployment = _course_table(
    "deployment",
    Column("active", Id, nullable=False),
    # The version that was active before, which pruning keeps.
    Column("previous", Id),
    Column("pinned", Boolean, nullable=False),
    _a_version("active"),
    _a_version("previous"),
)

# One row a course; see `app.storage.control.estimates`.
learning = _course_table(
    "learning",
    Column("number", BigInteger, nullable=False, server_default="0"),
    Column("token", BigInteger, nullable=False, server_default="0"),
    Column("refitted", BigInteger, nullable=False, server_default="0"),
    Column("room", BigInteger, nullable=False, server_default="0"),
    Column("published_at", Moment),
    Column("outdated_at", Moment),
    Column("missed", Boolean, nullable=False, server_default=false()),
    Column("claim", BigInteger),
    Column("heartbeat_at", Moment),
    Column("behind_since", Moment),
)

estimates = _course_table(
    "estimates",
    Column("number", BigInteger, primary_key=True),
    Column("token", BigInteger, nullable=False, server_default="0"),
    Column("whole", Boolean, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

# One row a course; see `app.learning.calibrating`.
calibrations = _course_table(
    "calibrations",
    Column("number", BigInteger, nullable=False, server_default="0"),
    # Random, and new with each `content`. Cached mastery must carry it.
    Column("token", BigInteger, nullable=False, server_default="0"),
    # Answers received after the first time are looked at once the second has come.
    Column("checked_at", Moment, nullable=False, server_default="0"),
    Column("next_check_at", Moment, nullable=False, server_default="0"),
    # Null until the first is made. It is last, so that SQLite reads the others without it.
    Column("content", LargeBinary),
)

jobs = _course_table(
    "jobs",
    Column("job_id", Id, primary_key=True),
    # Workers look for jobs in all courses at once.
    Column("status", Text, nullable=False, index=True),
    Column("request", JSON, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    Column("attempts", Integer, nullable=False),
    # Random for each attempt, so that a worker that was given up for dead can change nothing.
    Column("claim", Text),
    Column("heartbeat_at", Moment),
    Column("progress", JSON(none_as_null=True)),
    Column("model_version", Text),
    Column("activated", Boolean, nullable=False),
    Column("reason", Text),
    Column("metrics", JSON(none_as_null=True)),
    # The size of the log when it began, or 0 once the schedule no longer counts from it.
    Column("answers", BigInteger),
    # For these, see `app.storage.control.trainings`.
    Column("tally", JSON(none_as_null=True)),
    Column("withheld_from", JSON(none_as_null=True)),
    Column("stale", Boolean, nullable=False, server_default=false()),
)

# Written before a job puts its bundle in the object store, so that a dead job's files are found.
job_uploads = _course_table(
    "job_uploads",
    Column("location", Id, primary_key=True),
    Column("claim", Text, nullable=False),
)

# The tables from here on belong to no course.

# Erased learners whose states a cache may still hold.
erased_states = Table(
    "erased_states",
    metadata,
    Column("erased_at", Moment, primary_key=True),
    Column("surrogate", BigInteger, primary_key=True),
)

# At most one row, and only in SQLite; see `app.storage.privacy.vacuum`.
pending_wipe = Table(
    "pending_wipe",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    # Null once the file is rebuilt, until the write-ahead log has been emptied.
    Column("requested_at", Moment),
)

workers = Table(
    "workers",
    metadata,
    Column("worker_id", Id, primary_key=True),
    Column("seen_at", Moment, nullable=False),
    Column("can_train", Boolean, nullable=False, server_default=false()),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("key_id", Id, primary_key=True),
    Column("digest", Id, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("name", Text),
    # Ids of the groups that a read key is limited to, in the one course that it is limited to.
    Column("groups", JSON(none_as_null=True)),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
    # Ids of the courses that the key is limited to.
    Column("courses", JSON(none_as_null=True)),
    Column("made_by", Text, index=True),  # as the audit trail names actors
)

# A launch names no course, so a deployment has one row in the whole service, which names it.
lti_registrations = Table(
    "lti_registrations",
    metadata,
    Column("registration_id", Id, primary_key=True),
    Column("course", BigInteger, nullable=False),
    Column("name", Text),
    Column("issuer", Id, nullable=False),
    Column("client_id", Id, nullable=False),
    Column("deployment_id", Id, nullable=False),
    Column("login_url", Text, nullable=False),
    Column("keys_url", Text, nullable=False),
    Column("token_url", Text, nullable=False),
    Column("site_url", Text),
    Column("id_claim", Text),
    Column("created_at", Moment, nullable=False),
)

# At most one row; see `app.lti.signing`.
lti_key = Table(
    "lti_key",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("pem", Text, nullable=False),
)

# Those of the last minutes' launches, so that none is accepted twice.
lti_nonces = Table(
    "lti_nonces",
    metadata,
    Column("nonce", Id, primary_key=True),
    Column("spent_at", Moment, nullable=False),
)

# See `app.storage.control.sessions`. A credential is found by its digest, before its course.
sessions = Table(
    "sessions",
    metadata,
    Column("digest", Id, primary_key=True),
    Column("ticket", Boolean, nullable=False),
    Column("expires_at", Moment, nullable=False, index=True),
    Column("key_id", Id),
    Column("registration_id", Id),
    Column("role", Text, nullable=False),
    Column("course", BigInteger),
    Column("groups", JSON(none_as_null=True)),
    Column("learner_id", Id),
    Index(None, "course", "learner_id"),
)

# No row is changed, and none names a learner.
audit_trail = Table(
    "audit_trail",
    metadata,
    Column("position", Serial, primary_key=True),
    # Null for what concerns the whole service, such as keys.
    Column("course", BigInteger),
    Column("at", Moment, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Index(None, "course", "position"),
)

# Each comes after those that it refers to.
COURSE_TABLES = [table for table in metadata.sorted_tables if table.info.get("by_course")]
