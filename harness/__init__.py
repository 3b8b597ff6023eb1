"""A verification harness for Claude Code skills and agents. Its Python API is in `harness.api`, and here too."""

from typing import TYPE_CHECKING

__all__ = [
    "Assessment",
    "CaseResult",
    "CheckResult",
    "Effects",
    "Finding",
    "HarnessError",
    "RecordResult",
    "Run",
    "assert_toolkit",
    "check_toolkit",
    "record_toolkit",
    "recorded_runs",
]

if TYPE_CHECKING:
    from harness.api import (
        Assessment,
        CaseResult,
        CheckResult,
        Effects,
        Finding,
        HarnessError,
        RecordResult,
        Run,
        assert_toolkit,
        check_toolkit,
        record_toolkit,
        recorded_runs,
    )
else:

    def __getattr__(name: str) -> object:
        """On first use, so that the command line doesn't load the API."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from harness import api

        return getattr(api, name)
