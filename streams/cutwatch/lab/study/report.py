"""A study as one HTML page that needs no other file."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from cutwatch.lab.paper.clustering import MIN_SAMPLES
from cutwatch.lab.study import figures, scores
from cutwatch.lab.study.experiment import Study
from cutwatch.lab.study.methods import SETTINGS


def render(study: Study) -> str:
    environment = Environment(
        loader=PackageLoader("cutwatch.lab.study", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(
        runs=study.runs,
        examples=study.examples,
        scenarios=scores.SCENARIOS,
        summary=scores.summary(study.outcomes),
        matrices={setting: scores.matrix(study.outcomes, setting) for setting in SETTINGS},
        figures=figures,
        min_samples=MIN_SAMPLES,
    )
