"""The types that the runtime demands of values. Each was tried on it, as it is more lenient than its docs."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from harness.errors import nearest
from harness.lint.rule import Problem, Problems, Severity, about
from harness.toolkit.wiring import Declared


class Shape(NamedTuple):
    words: str
    fits: Callable[[Any], bool]


TEXT = Shape("text in quotes", lambda value: isinstance(value, str))
TEXTS = Shape("a list of texts", lambda value: isinstance(value, list) and all(map(TEXT.fits, value)))
TEXT_MAP = Shape("an object of texts", lambda value: isinstance(value, dict) and all(map(TEXT.fits, value.values())))
LIST = Shape("a list", lambda value: isinstance(value, list))
OBJECT = Shape("an object", lambda value: isinstance(value, dict))
SWITCH = Shape("true or false, without quotes", lambda value: isinstance(value, bool))


def misshapen(value: Declared, shape: Shape, effect: str) -> Problem:
    if not value.exists:
        return about(value, f"`{value.name}` is missing. {effect}", f"Add `{value.name}`, as {shape.words}.")
    what = f"An item of `{value.name}`" if isinstance(value.key, int) else f"`{value.name}`"
    return about(value, f"{what} has the wrong shape. {effect}", f"Write it as {shape.words}.")


def misfits(holder: Declared, shapes: Mapping[str, Shape], effect: str, required: Collection[str] = ()) -> Problems:
    for key, shape in shapes.items():
        if (holder[key].exists or key in required) and not shape.fits(holder[key].value):
            yield misshapen(holder[key], shape, effect)


def unknown_choice(value: Declared, choices: Collection[str], effect: str) -> Problems:
    """A newer runtime may know it, so this is no error."""
    if isinstance(value.value, str) and value.text not in choices:
        close = nearest(value.text[:40], choices, cutoff=0.7)
        remedy = f"Did you mean `{close}`?" if close else f"The known values are {', '.join(choices)}."
        yield about(value, f"`{value.text}` is not a known value of `{value.name}`. {effect}", remedy, Severity.WARNING)
