"""The summary of a fit: the answer first, and about one screen however large the table is."""

from eigenlens.fit.bootstrap import Bootstrap
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import Rows
from eigenlens.notes.preparation import ADVICE
from eigenlens.present.components import meaning
from eigenlens.present.document import Items, Section
from eigenlens.present.loadings import loadings_section
from eigenlens.present.overview import headline, unfitted
from eigenlens.present.retention import retention_section
from eigenlens.present.squared_loadings import squared_loadings_section
from eigenlens.present.stability import stability_section
from eigenlens.wording import Audience

_MOST_COMPONENTS, _MOST_VARIABLES = 6, 30


def summary(
    fit: PCAResult, audience: Audience, bootstrap: Bootstrap | None = None
) -> list[Section]:
    model = fit.model
    # Loadings in their own units take more room than correlations.
    shown = min(model.k, _MOST_COMPONENTS if model.options.scale is True else _MOST_COMPONENTS - 2)
    rows = fit.rows if isinstance(fit.rows, Rows) else None
    meanings = [meaning(model, j, rows, fit.supplementary_tables) for j in range(shown)]
    prepared = [model.preparation.sentence()] if model.preparation.variables else []
    if model.preparation.categories:
        loadings = squared_loadings_section(model, shown, _MOST_VARIABLES)
    else:
        loadings = loadings_section(model, shown, _MOST_VARIABLES)
    sections = [
        Section(headline(model), [*unfitted(model), *prepared]),
        retention_section(model),
        loadings,
        Section("What the components contrast", [Items(meanings)]),
    ]
    if fit.remarks:
        sections.append(Section("Notes", [Items([note.text(audience) for note in fit.remarks])]))
    if bootstrap is not None:
        sections.append(stability_section(model, bootstrap, shown, _MOST_VARIABLES))
    return sections


def note_texts(fit: PCAResult, audience: Audience) -> list[str]:
    """What was left out, filled or repaired, and what else to know."""
    first = [note.text(audience) for note in fit.remarks if note.code in ADVICE]
    rest = [note.text(audience) for note in fit.remarks if note.code not in ADVICE]
    return [*first, *unfitted(fit.model), *rest]
