"""Every error and note in the source has the fields that its template names."""

import ast
import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import eigenlens
from eigenlens import notes

MODULES = {
    path: ast.parse(path.read_text("utf-8"))
    for path in Path(eigenlens.__file__).parent.rglob("*.py")
}
TEMPLATES = {
    code: template
    for topic in iter_modules(notes.__path__)
    for kind in ("WARNINGS", "NOTES")
    for code, template in getattr(import_module(f"eigenlens.notes.{topic.name}"), kind, {}).items()
}


def fields_of(template):
    return set(re.findall(r"(?<!{){(\w+)[:}]", template))


def texts_in(node):
    strings = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return [each for each in strings if isinstance(each, str)]


def calls(name):
    """Each call that spells out its fields, with its place and the function that holds it."""
    for path, module in MODULES.items():
        for function in (each for each in ast.walk(module) if isinstance(each, ast.FunctionDef)):
            for call in ast.walk(function):
                if isinstance(call, ast.Call) and re.fullmatch(name, getattr(call.func, "id", "")):
                    given = {keyword.arg for keyword in call.keywords}
                    if None not in given:
                        yield f"{path.name}:{call.lineno}", function, call, given


def test_every_error_has_the_fields_of_its_template():
    errors = list(calls("(Input|Unavailable|Convergence|MissingExtra|NoVariance|Gap)Error"))
    assert len(errors) > 100
    for place, function, call, given in errors:
        assert len(call.args) == 2, place
        parts = [call.args[1]]
        # A template may be put together from the function's variables.
        names = {each.id for each in ast.walk(parts[0]) if isinstance(each, ast.Name)}
        for each in ast.walk(function):
            if isinstance(each, ast.Assign | ast.AugAssign):
                target = each.targets[0] if isinstance(each, ast.Assign) else each.target
                if ast.unparse(target) in names:
                    parts.append(each.value)
        template = " ".join(text for part in parts for text in texts_in(part))
        assert fields_of(template) <= given, place


def test_every_note_has_the_fields_of_its_template():
    made = list(calls("Note"))
    assert len(made) > 50
    for place, _, call, given in made:
        code = call.args[0]
        for choice in [code.body, code.orelse] if isinstance(code, ast.IfExp) else [code]:
            if isinstance(choice, ast.Constant):
                assert fields_of(TEMPLATES[choice.value]) <= given, place


def test_every_template_is_used():
    users = (module for path, module in MODULES.items() if path.parent.name != "notes")
    written = {text for module in users for text in texts_in(module)}
    from_parts = {code for code in TEMPLATES if code.startswith("censored-")}
    assert TEMPLATES.keys() - written == from_parts
