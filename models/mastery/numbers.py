"""Lets one formula serve both a learner's floats and a fit's arrays.

A formula takes `xp`, which is `numpy` or `FLOATS`. On one number, `FLOATS` is far faster.
"""

import math
from types import ModuleType, SimpleNamespace
from typing import Any, TypeAlias

Number: TypeAlias = Any  # a float or a bool, or an array of them
Functions: TypeAlias = ModuleType | SimpleNamespace

FLOATS = SimpleNamespace(
    exp=math.exp,
    log1p=math.log1p,
    floor=math.floor,
    log=math.log,
    minimum=lambda a, b: a if a < b else b,
    maximum=lambda a, b: a if a > b else b,
    clip=lambda a, low, high: high if a > high or low > high else low if a < low else a,
    where=lambda condition, a, b: a if condition else b,
)
