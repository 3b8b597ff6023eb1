"""The one client of a model. This module has what a request costs, and needs no library of the `record` extra."""

import json
from dataclasses import dataclass
from typing import Any

from harness.spec.config import Ceiling

FRAMING_TOKENS = 2_000
"""An allowance for what the API adds around a request."""
_PRICES = {"haiku-5": Ceiling(0.1, 0.5), "haiku": Ceiling(1.0, 5.0), "fable": Ceiling(8.0, 40.0)}


@dataclass(frozen=True)
class Prompt:
    """A question whose answer is JSON that fits `schema`."""

    system: str
    data: str
    schema: dict[str, Any]
    max_tokens: int

    def most_usd(self, price: Ceiling) -> float:
        """The most that asking it can cost, since no token is shorter than a byte."""
        size = len((self.system + self.data + json.dumps(self.schema)).encode(errors="replace"))
        return usd(size + FRAMING_TOKENS, self.max_tokens, price)


def known_price(model: str) -> Ceiling | None:
    """The API reports no cost. These are the models whose price is far from the default of `grade.ceiling`."""
    return next((price for name, price in _PRICES.items() if name in model.lower()), None)


def usd(input_tokens: int, output_tokens: int, price: Ceiling) -> float:
    return (input_tokens * price.input + output_tokens * price.output) / 1_000_000
