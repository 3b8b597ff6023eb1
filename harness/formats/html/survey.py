"""A surveyed skill's turns, tokens and time, run by run."""

from harness.formats.html.scores import Point, Trend
from harness.survey.results import Survey, SurveyedSkill

MAX_POINTS = 40


def survey_trends(survey: Survey, skill: SurveyedSkill) -> dict[str, Trend]:
    runs = [run for run in (*survey.runs, *survey.other_runs) if run.skill == skill.skill][-MAX_POINTS:]
    trends = {}
    for measure in skill.costs if len(runs) > 1 else ():
        values = [getattr(run, measure) for run in runs]
        top = max(*values, 1)
        points = [
            Point(run.date[:10], value, round(100 * at / (len(runs) - 1), 1), round(100 - 100 * value / top, 1))
            for at, (run, value) in enumerate(zip(runs, values, strict=True))
        ]
        trends[measure] = Trend(top, points)
    return trends
