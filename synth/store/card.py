"""The page that goes out with a release. It holds names, types and whole-table scores only."""

from collections.abc import Sequence

import jinja2

from synth.metrics.figures import Score
from synth.roles import Treatment
from synth.store.manifest import Manifest


def render_card(release: Manifest, treatments: Sequence[Treatment], scores: Sequence[Score]) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("synth.store", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    learned = {treatment.name for treatment in treatments if treatment.role.is_modelled}
    return pages.get_template("card.html").render(release=release, learned=learned, scores=scores)
