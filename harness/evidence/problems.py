"""What kept a run from finishing, or from being observed whole. People read the words, and programs the code."""

from enum import StrEnum
from typing import Self

DISK_FILLED = "the disk filled, so a write or a commit that it tried may have failed for that alone"


class Code(StrEnum):
    """The values are stored in snapshots, and never change."""

    API_ERROR = "api-error"
    BUDGET = "budget"
    TIMEOUT = "timeout"
    TURNS = "turns"
    CRASHED = "crashed"
    NOT_LOADED = "not-loaded"
    SHELL_LINE = "shell-line"
    TOO_MUCH = "too-much"
    """It did more than an observer can list."""
    HOOK_MODEL = "hook-model"
    """In a hook case, a hook asked a model."""
    DISK_FULL = "disk-full"
    USER = "user"
    """The played user gave a bad answer."""
    OTHER = "other"


class RunProblem(str):
    """Words that carry their code, so that they can stand wherever plain words do."""

    code: Code

    def __new__(cls, code: Code, words: str) -> Self:
        problem = super().__new__(cls, words)
        problem.code = code
        return problem


def code_of(problem: str) -> str:
    return (problem.code if isinstance(problem, RunProblem) else Code.OTHER).value
