"""What a case had no answer for, and the replies that it had no use for."""

from harness.evidence.gaps import Gap
from harness.evidence.snapshot import Recording, Run
from harness.verify.results import CaseGap


def gaps_of(recording: Recording) -> tuple[CaseGap, ...]:
    return tuple(dict.fromkeys(CaseGap(gap.key, gap.what, gap.yaml) for run in recording.runs for gap in run.tape.gaps))


def unused_replies(recording: Recording) -> tuple[str, ...]:
    """A reply that one trial needed has its use."""
    first, *others = (run.tape.unused_replies for run in recording.runs)
    return tuple(reply for reply in first if all(reply in unused for unused in others))


def gap_it_stopped_at(run: Run) -> Gap | None:
    """A run whose last call failed for want of an answer turned back there, so the rest of the skill went untried."""
    if not run.tape.gaps or not run.tape.calls or (last := run.tape.calls[-1]).outcome != "failed":
        return None
    return next((gap for gap in run.tape.gaps if gap.call == last.id), None)
