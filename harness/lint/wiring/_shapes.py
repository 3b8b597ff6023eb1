"""The types that the runtime demands of values. Each was tried on it, as it is more lenient than its docs."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from harness.errors import nearest
from harness.lint.findings import Problem, Severity, problem_at
from harness.toolkit.wiring import Declared


class ValueShape(NamedTuple):
    words: str
    fits: Callable[[Any], bool]


TEXT = ValueShape("text in quotes", lambda value: isinstance(value, str))
TEXTS = ValueShape("a list of texts", lambda value: isinstance(value, list) and all(map(TEXT.fits, value)))
TEXT_MAP = ValueShape(
    "an object of texts", lambda value: isinstance(value, dict) and all(map(TEXT.fits, value.values()))
)
LIST = ValueShape("a list", lambda value: isinstance(value, list))
OBJECT = ValueShape("an object", lambda value: isinstance(value, dict))
SWITCH = ValueShape("true or false, without quotes", lambda value: isinstance(value, bool))
POSITIVE = ValueShape("a number above 0, without quotes", lambda value: type(value) in (int, float) and value > 0)
PERSON = ValueShape(
    'an object such as {"name": "…"}', lambda value: isinstance(value, dict) and TEXT.fits(value.get("name"))
)


def about(
    value: Declared,
    message: str,
    remedy: str,
    severity: Severity | None = None,
    *,
    write: str | None = None,
    cause: str = "",
) -> Problem:
    """`write` is the text that certainly belongs in place of a JSON string."""
    span = value.span if isinstance(value.value, str) or isinstance(value.key, int) else value.key_span
    if write is not None and value.is_json and value.document.text[span.start + 1 : span.end - 1] == value.text:
        inside = span._replace(start=span.start + 1, end=span.end - 1)
        return problem_at(value.document, inside, message, remedy, severity, write=write, cause=cause)
    return problem_at(value.document, span, message, remedy, severity, cause=cause)


def misshapen(value: Declared, shape: ValueShape, effect: str) -> Problem:
    if not value.exists:
        return about(value, f"`{value.name}` is missing. {effect}", f"Add `{value.name}`, as {shape.words}.")
    what = f"An item of `{value.name}`" if isinstance(value.key, int) else f"`{value.name}`"
    return about(value, f"{what} has the wrong shape. {effect}", f"Write it as {shape.words}.")


def misfits(
    holder: Declared, shapes: Mapping[str, ValueShape], effect: str, required: Collection[str] = ()
) -> Iterator[Problem]:
    for key, shape in shapes.items():
        if (holder[key].exists or key in required) and not shape.fits(holder[key].value):
            yield misshapen(holder[key], shape, effect)


def unknown_choice(value: Declared, choices: Collection[str], effect: str) -> Iterator[Problem]:
    """A newer runtime may know it, so this is no error."""
    if isinstance(value.value, str) and value.text not in choices:
        close = nearest(value.text[:40], choices, cutoff=0.7)
        remedy = f"Did you mean `{close}`?" if close else f"The known values are {', '.join(choices)}."
        yield about(value, f"`{value.text}` is not a known value of `{value.name}`. {effect}", remedy, Severity.WARNING)
