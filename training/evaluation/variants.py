"""What a backtest or a benchmark compares: models, each with its settings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import JsonValue

from models.errors import UserError
from models.kinds import KINDS, parse_settings
from models.starter import STARTER


class Variant(NamedTuple):
    """`name` is what the report calls it. `settings` include the defaults."""

    name: str
    model: str
    settings: dict[str, JsonValue]


def make_variants(
    named: Mapping[str, tuple[str, Mapping[str, str]]],
    shared: Mapping[str, str],
    untrained: Sequence[str] = (STARTER,),
) -> list[Variant]:
    """From each name's model and own settings. A `shared` one goes to each model that has it."""
    variants = []
    for name, (model, own) in named.items():
        settings = {}
        if model in KINDS:
            fields = KINDS[model].settings.model_fields
            taken = {key: shared[key] for key in fields if key in shared}
            settings = parse_settings(model, {**taken, **own}).model_dump(mode="json")
        elif model not in untrained:
            choices = ", ".join([*untrained, *KINDS])
            raise UserError(f"There is no model {model!r}. Choose from {choices}.")
        elif own:
            raise UserError(f"{model} has no settings.")
        variants.append(Variant(name, model, settings))
    known = dict.fromkeys(setting for variant in variants for setting in variant.settings)
    for setting in shared:
        if setting not in known:
            choices = ", ".join(known) or "none"
            raise UserError(f"No model given has a setting {setting!r}. They have {choices}.")
    return variants
