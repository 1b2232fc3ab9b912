"""Whether this installation can train, asked without importing torch."""

from importlib.util import find_spec

from models.errors import UserError

_PACKAGES = ("torch", "onnx", "safetensors")


def _missing() -> list[str]:
    return [name for name in _PACKAGES if find_spec(name) is None]


def can_train() -> bool:
    return not _missing()


def check_train_extra() -> None:
    if missing := _missing():
        raise UserError(
            f"Training needs {', '.join(missing)}, which this installation lacks. "
            "Install ktserve with its `train` extra, as ktserve[train]."
        )
