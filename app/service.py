"""The one place where the parts of an API process are built and handed to each other."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from app.auth.keyring import Keyring
from app.courses.course import Courses
from app.courses.deletion import Deleter
from app.inference.cache import StateCache, open_cache
from app.inference.checkpoints import Checkpoints
from app.inference.dispatcher import Dispatcher
from app.inference.lanes import Lanes
from app.inference.loaded import LoadedModels, once_loaded
from app.inference.predictions import PreparedPart
from app.inference.recording import Recorder
from app.inference.served import ServedModels
from app.inference.states import States
from app.inference.stepping import Stepper
from app.inference.sweeper import Sweeper
from app.inference.watcher import Watcher
from app.learning.live import LiveLearner
from app.lti.key_sets import KeySets
from app.memory import BoundedCache
from app.monitoring.item_analysis import Analyses
from app.scheduler import Chore, Scheduler
from app.settings import Settings
from app.storage.connection.course import DEFAULT_COURSE
from app.storage.connection.database import Database
from app.storage.connection.migrate import open_database
from app.storage.control import registry
from app.storage.control.courses import open_course
from app.tutoring.adviser import Adviser
from models.interface import Model
from models.runtime.device import check_device


@dataclass(frozen=True)
class Service:
    """What a process owns, and all its courses share. `Course` has what each of them owns."""

    settings: Settings
    database: Database
    cache: StateCache
    models: LoadedModels
    keyring: Keyring
    courses: Courses
    deleter: Deleter
    recorder: Recorder
    dispatcher: Dispatcher
    lanes: Lanes
    adviser: Adviser
    lms_keys: KeySets = field(default_factory=KeySets)
    analyses: Analyses = field(default_factory=Analyses)
    pages: BoundedCache[PreparedPart] = field(default_factory=lambda: BoundedCache(32 << 20))


def default_model(database: Database, models: LoadedModels) -> Model:
    """The active model of `default`, which a ready process has loaded."""
    default = open_course(database, DEFAULT_COURSE)
    return once_loaded(lambda: models.use(default.course, default.read(registry.deployed).active))


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Service]:
    check_device(settings.device)
    async with AsyncExitStack() as closing:
        database = open_database(settings)
        closing.callback(database.close)
        cache = open_cache(settings)
        closing.callback(cache.close)
        models = LoadedModels(database, settings)
        closing.callback(models.close)
        default_model(database, models)
        served = ServedModels(models, learn=settings.learn)
        checkpoints = Checkpoints(database)
        stepper = Stepper(cache, checkpoints, served)
        states = States(database, stepper, checkpoints, served)
        live_learner = LiveLearner(database, served, stepper, states)
        live_learner.start()
        closing.callback(live_learner.stop)
        recorder = Recorder(database, stepper)
        lanes = Lanes()
        dispatcher = Dispatcher(database, recorder, states, lanes.learner)
        closing.push_async_callback(dispatcher.close)
        adviser = Adviser(lanes.learner)
        closing.push_async_callback(adviser.close)
        deleter = Deleter(database, cache, settings.state_lifetime)
        sweeper = Sweeper(database, stepper, settings.state_lifetime)
        keyring = Keyring(database, settings)
        chores = [
            Chore(keyring.sweep, every=60, rest=1),
            *Watcher(database, models, states).chores(),
            *sweeper.chores(deleter.carry_on, checkpoints.save_some),
        ]
        closing.enter_context(Scheduler().running(chores))
        yield Service(
            settings=settings,
            database=database,
            cache=cache,
            models=models,
            keyring=keyring,
            courses=Courses(database, settings, states),
            deleter=deleter,
            recorder=recorder,
            dispatcher=dispatcher,
            lanes=lanes,
            adviser=adviser,
        )
