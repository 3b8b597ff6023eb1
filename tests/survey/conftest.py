import pytest
from support.evidence import project_of

from harness.survey.surveying import survey


@pytest.fixture
def folder(kit):
    kit.skill("review")
    kit.skill("ship", kind="release")
    return kit.home / ".claude/projects/shop"


@pytest.fixture
def surveyed(kit, folder):
    def run(*sessions, **options):
        for number, session in enumerate(sessions):
            session.save(folder / f"{number}.jsonl")
        return survey(project_of(kit), [folder], **options)

    return run
