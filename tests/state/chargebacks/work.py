"""What support does with a chargeback's evidence."""

from io import BytesIO
from zipfile import ZipFile

from pypdf import PdfReader

from services.domain.actors import Actor, Proof, Role
from services.workflows.evidence.dossier import dossier_of
from services.workflows.evidence.pack import evidence_pack
from services.workflows.evidence.recording import save_statement

PNG = b"\x89PNG\r\n\x1a\nsigned for by the customer"
VIEWER = Actor("viewer", Role.VIEWER, Proof.SIGNED_IN)
SUPPORT = Actor("support", Role.SUPPORT, Proof.SIGNED_IN)


def write(world, case, text):
    seen = dossier_of(world.desk, SUPPORT, case).statement
    save_statement(world.desk, SUPPORT, case, text, seen=seen)


def labels(app):
    return {button.label for button in app.button}


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()


def unpacked(world, case):
    return read_pack(evidence_pack(world.desk, SUPPORT, case))


def read_pack(content):
    archive = ZipFile(BytesIO(content))
    pages = PdfReader(archive.open("evidence.pdf")).pages
    return archive, pages, "\n".join(page.extract_text() for page in pages)
