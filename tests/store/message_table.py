"""Keeps `services/store/messages.json` in step with the messages in the source.

python -m tests.store.message_table reword CODE "The new template"
python -m tests.store.message_table retire CODE...
"""

import json
import re
from dataclasses import asdict, replace
from difflib import get_close_matches
from itertools import chain, count
from shlex import quote
from string import Formatter

import typer

from services.store.messages import TABLE_FILE, CodedText, MessageTable
from tests.pages.catalogue import storable_templates

COMMAND = "python -m tests.store.message_table"
WORDS_IN_A_CODE = 5
FILLERS = {"a", "an", "the", "is", "are", "was", "were", "be", "been", "has", "have", "it", "its"}


class Refused(Exception):
    """The change would make a stored row unreadable, or show it with the wrong text."""


def placeholders(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def new_code(area, template, taken):
    """The template's first words, with as many more as make the code unique."""
    words = re.findall(r"[a-z0-9]+", template.lower().replace("'s", ""))
    words = [word for word in words if word not in FILLERS] or ["text"]
    longer = ("_".join(words[:n]) for n in range(WORDS_IN_A_CODE, 2 * WORDS_IN_A_CODE))
    numbered = ("_".join([*words[:WORDS_IN_A_CODE], str(n)]) for n in count(2))
    return next(code for name in chain(longer, numbered) if (code := f"{area}.{name}") not in taken)


def extended(entries, templates):
    """With a code for each new template. `templates` gives the area of each one in the source."""
    listed = {entry.text for entry in entries.values()}
    new = [template for template in templates if template not in listed]
    # A new template may be the rewording of one that is gone, and must then keep that one's code.
    if gone := [c for c, e in entries.items() if not e.retired and e.text not in templates]:
        raise Refused(_instruction({code: entries[code].text for code in gone}, new))
    result = {c: replace(e, retired=e.text not in templates) for c, e in entries.items()}
    for template in new:
        result[new_code(templates[template], template, result)] = CodedText(template)
    return result


def _instruction(gone, new):
    lines = [
        "These messages have left the source, but stores may hold them. For each, run",
        f'  {COMMAND} reword CODE "NEW TEXT"   if it says the same in other words, or',
        f"  {COMMAND} retire CODE              if it is gone or now says something else.",
        "Then run `make messages` again.",
    ]
    for code, text in gone.items():
        lines += ["", code, f"  was:   {quote(text)}"]
        lines += [f"  maybe: {quote(similar)}" for similar in get_close_matches(text, new, 1)]
    return "\n".join(lines)


def reworded(entries, code, text):
    old = _entry(entries, code)
    if lacking := placeholders(text) - placeholders(old.text):
        raise Refused(f"Stored rows have no value for {sorted(lacking)}. Retire {code} instead.")
    if other := MessageTable(entries).codes.get(text):
        raise Refused(f"{other} has that text already. Retire {code} if the two became one.")
    earlier = [wording for wording in (*old.earlier, old.text) if wording != text]
    return entries | {code: CodedText(text, earlier)}


def retired(entries, *codes):
    return entries | {code: replace(_entry(entries, code), retired=True) for code in codes}


def _entry(entries, code):
    if code not in entries:
        raise Refused(f"There is no code {code} in {TABLE_FILE.name}.")
    return entries[code]


def as_text(entries):
    """One sorted line for each code, so that two people's additions merge."""
    lines = []
    for code, entry in sorted(entries.items()):
        fields = {name: value for name, value in asdict(entry).items() if value or name == "text"}
        lines.append(f'"{code}": {json.dumps(fields, ensure_ascii=False)}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def change_file(change, *arguments):
    try:
        entries = change(MessageTable.parse(TABLE_FILE.read_bytes()).entries, *arguments)
    except Refused as refusal:
        raise SystemExit(str(refusal)) from None
    TABLE_FILE.write_text(as_text(entries), encoding="utf-8")


app = typer.Typer(add_completion=False)


@app.command()
def update():
    """Give each new message a code."""
    change_file(extended, storable_templates())


@app.command()
def reword(code: str, text: str):
    """Show the rows of CODE with another text."""
    change_file(reworded, code, text)


@app.command()
def retire(codes: list[str]):
    """Keep the present text for old rows, though the source no longer has it."""
    change_file(retired, *codes)


if __name__ == "__main__":
    app()
