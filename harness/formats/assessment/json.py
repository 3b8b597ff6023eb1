from harness.jsontext import as_json
from harness.verify.results import VERDICTS, Assessment


def render(assessment: Assessment) -> str:
    counts: dict[str, int] = {verdict: assessment.counts[verdict] for verdict in VERDICTS}
    summary = {**counts, "scripted": assessment.scripted, "exempt": len(assessment.exempt)}
    report = {"cases": assessment.cases, "strays": assessment.strays, "exempt": assessment.exempt, "summary": summary}
    return as_json(report)
