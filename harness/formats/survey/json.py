from harness.jsontext import as_json
from harness.survey.results import Survey


def render(survey: Survey) -> str:
    return as_json(survey)
