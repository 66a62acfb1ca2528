"""The texts that the dashboard can show. `make messages` runs this to update the catalogue."""

import ast
from functools import cache
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

from services.store.messages import TABLE

ROOT = Path(__file__).parents[2]
CATALOGUE = ROOT / "pages/locale/ja/LC_MESSAGES/paydesk.po"


@cache
def sources():
    """Each file's syntax tree. What only the command line prints stays in English."""
    files = sorted([*ROOT.glob("pages/**/*.py"), *ROOT.glob("services/**/*.py")])
    shown = [file for file in files if ROOT / "services/cli" not in file.parents]
    return {file: ast.parse(file.read_bytes()) for file in shown}


def keywords():
    """What takes a template first: three functions, and PaydeskError with its descendants."""
    bases = {
        node.name: {ast.unparse(base) for base in node.bases}
        for tree in sources().values()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    }
    errors = {"PaydeskError"}
    while more := {name for name in bases if bases[name] & errors} - errors:
        errors |= more
    return {"_", "N_", "msg", *errors}


def calls(tree, names):
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in names:
            yield node


def _templates(file, names, _comment_tags, options):
    """An extractor for Babel, whose own does not look inside f-strings on Python 3.11."""
    for call in calls(ast.parse(file.read()), names):
        if isinstance(template := call.args[0], ast.Constant):
            yield call.lineno, call.func.id, template.value, []


def extracted():
    catalogue, wanted = Catalog(), dict.fromkeys(keywords())
    for file in sources():
        for _line, text, _comments, _context in extract_from_file(_templates, file, wanted):
            catalogue.add(text)
    for entry in TABLE.entries.values():
        if entry.retired:
            catalogue.add(entry.text)
    return catalogue


def storable_templates():
    """The templates of the services, any of which may be stored, each with its area's name."""
    found, names = {}, keywords()
    for file, tree in sources().items():
        if file.is_relative_to(ROOT / "services"):
            area = file.relative_to(ROOT).parent.parts[:3][-1]
            for call in calls(tree, names):
                if isinstance(template := call.args[0], ast.Constant):
                    found.setdefault(template.value, area)
    return found


def translated():
    with CATALOGUE.open("rb") as file:
        return read_po(file)


def save(catalogue):
    """Sorted and without locations, so that moving code changes nothing."""
    with CATALOGUE.open("wb") as file:
        write_po(file, catalogue, width=0, no_location=True, sort_output=True, ignore_obsolete=True)


if __name__ == "__main__":
    japanese = translated()
    japanese.update(extracted(), no_fuzzy_matching=True, update_creation_date=False)
    save(japanese)
    missing = sum(not message.string for message in japanese)
    print(f"{CATALOGUE.relative_to(ROOT)}: {missing} to translate")
