"""The contracts that classes are made of.

A module in this package that defines CONTRACT is a contract. Nothing lists them.
"""

import pkgutil
from functools import cache
from importlib import import_module

from harness.verify.contracts.base import Contract


@cache
def all_contracts() -> tuple[Contract, ...]:
    modules = (import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return tuple(module.CONTRACT for module in modules if hasattr(module, "CONTRACT"))
