import ast
from string import Formatter

import pytest

from tests.pages.catalogue import ROOT, calls, extracted, keywords, sources, translated

# They define the keywords, and so pass a template on.
DEFINITIONS = {ROOT / "pages/widgets/language.py", ROOT / "services/domain/errors.py"}


@pytest.fixture(scope="module")
def japanese():
    return {message.id: message for message in translated() if message.id}


@pytest.fixture(scope="module")
def texts():
    return {message.id for message in extracted() if message.id}


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def is_extractable(call):
    """Only `_()` without values may look up a text, which `N_()` has marked elsewhere."""
    template = call.args[0]
    looked_up = isinstance(template, ast.Name | ast.Attribute | ast.Subscript | ast.IfExp)
    if looked_up and call.func.id == "_" and not call.keywords:
        return True
    return isinstance(template, ast.Constant)


def test_every_text_is_translated(texts, japanese):
    done = {text for text, message in japanese.items() if message.string and not message.fuzzy}
    missing = sorted(texts - done)
    assert not missing, "Run `make messages`, then translate:\n" + "\n".join(missing)


def test_the_catalogue_holds_nothing_obsolete(texts, japanese):
    obsolete = sorted({*japanese, *translated().obsolete} - texts)
    assert not obsolete, "Run `make messages` to drop:\n" + "\n".join(obsolete)


def test_a_translation_has_the_placeholders_of_its_text(japanese):
    wrong = [
        f"{text} -> {message.string}"
        for text, message in japanese.items()
        if message.string and placeholders(message.string) != placeholders(text)
    ]
    assert not wrong, "\n".join(wrong)


def test_every_template_is_a_literal():
    names = keywords()
    built = [
        f"{file.relative_to(ROOT)}:{node.lineno}"
        for file, tree in sources().items()
        if file not in DEFINITIONS
        for node in calls(tree, names)
        if not is_extractable(node)
    ]
    assert not built, "Babel cannot extract:\n" + "\n".join(built)


@pytest.mark.parametrize(
    "code", ['_(f"No {x}")', '_("No " + x)', '_("No {}".format(x))', "msg(text)", "_(text, x=x)"]
)
def test_a_built_template_is_noticed(code):
    assert not is_extractable(ast.parse(code, mode="eval").body)
