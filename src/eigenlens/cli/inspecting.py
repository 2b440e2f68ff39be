"""eigenlens inspect."""

from eigenlens.cli import shared
from eigenlens.cli.flags import Invocation, mended_command
from eigenlens.cli.options import FitOptions, Outputs
from eigenlens.data.inspection import inspect_table
from eigenlens.present.as_json import as_json
from eigenlens.present.inspection import inspection_content, inspection_sections, remedy_of
from eigenlens.present.text import as_text


def run(call: Invocation) -> None:
    options = shared.fit_options(call, call.options(FitOptions))
    found = inspect_table(shared.fitted_files(call, options), options)
    if call.options(Outputs).json:
        print(as_json(inspection_content(found)))
        return
    print(as_text(inspection_sections(found)))
    if remedy := remedy_of(found):
        print(f"\nTo fit it, run:\n  {mended_command(['fit', *call.words[1:]], remedy)}")
