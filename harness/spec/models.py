"""The keys `model` and `models`, which harness.yaml and a case share."""

from harness.spec.yamlfile import Misfit


def require_models(model: str | None, models: tuple[str, ...]) -> None:
    if model and models:
        raise Misfit("models", "give either `model` or `models`. The list can hold that model too.")
    if len({name.strip().lower() for name in models} - {""}) < len(models):
        raise Misfit("models", "`models` has a name that is blank, or that is there twice")
