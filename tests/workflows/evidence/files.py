"""Real PDFs and images to attach."""

from io import BytesIO
from random import Random

from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import NameObject, StreamObject
from reportlab.pdfgen.canvas import Canvas


def pdf(*pages, padding=0, **encryption):
    """One page for each text. `padding` adds that many bytes to the first page."""
    canvas = Canvas(drawn := BytesIO())
    for text in pages:
        canvas.drawString(72, 700, text)
        canvas.showPage()
    canvas.save()
    writer = PdfWriter(clone_from=drawn)
    if padding:
        stream = StreamObject()
        stream.set_data(Random(0).randbytes(padding))
        writer.pages[0][NameObject("/Thumb")] = writer._add_object(stream)
    if encryption:
        writer.encrypt(**encryption)
    writer.write(file := BytesIO())
    return file.getvalue()


def image(format, mode="RGB", size=(60, 40), color="red", **options):
    Image.new(mode, size, color).save(file := BytesIO(), format, **options)
    return file.getvalue()
