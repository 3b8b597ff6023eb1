"""The one client of a model. This module has what a request costs, and needs no library of the `record` extra."""

import json
from dataclasses import dataclass
from typing import Any

from harness.spec.config import Ceiling

FRAMING_TOKENS = 2_000
"""An allowance for what the API adds around a request."""
HAIKU_PRICE = Ceiling(input=1.0, output=5.0)
"""The API reports no cost. Any other model is counted at `grade.ceiling`."""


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


def usd(input_tokens: int, output_tokens: int, price: Ceiling) -> float:
    return (input_tokens * price.input + output_tokens * price.output) / 1_000_000
