"""Process-wide switches. Each comes from the environment variable of its name unless it is set."""

from collections.abc import Iterable, Mapping

from weir import _core

_FLAGS = (
    "FLAGS_use_mkldnn",
    "FLAGS_mkldnn_ops_on",
    "FLAGS_mkldnn_ops_off",
    "FLAGS_enable_profile",
    "FLAGS_check_nan_inf",
)


def set_flags(flags: Mapping[str, bool | int | str | None]) -> None:
    """Sets flags, one after another, for the executors that are made from now on.

    None lets the environment speak again, and "" unsets a flag whatever that says.
    """
    for name, value in flags.items():
        if value is None:
            _core.reset_flag(name)
        elif isinstance(value, int | str):
            _core.set_flag(name, str(value))
        else:
            raise TypeError(f"{name} is {value!r}. Give a bool, or a str such as 'conv,matmul'.")


def get_flags(names: str | Iterable[str] = _FLAGS) -> dict[str, bool | str | None]:
    """Returns the values in force, with None for a flag that is unset."""
    meanings = {"true": True, "false": False, "": None}
    texts = {name: _core.get_flag(name) for name in ([names] if isinstance(names, str) else names)}
    return {name: meanings.get(text, text) for name, text in texts.items()}
