"""Joining the evidence PDF and the attachments into the one file that a provider's API takes."""

from collections.abc import Iterable
from io import BytesIO

from PIL import Image, ImageOps
from pypdf import PdfReader, PdfWriter

from services.domain.errors import InputError

# An image is fitted to an A4 page, and reduced to about 200 dots to the inch.
_PAGE_INCHES = (8.27, 11.69)
_LEAST_DPI = 100
_MOST_DPI = 200
_MAX_PIXELS = 64_000_000


def combined(files: Iterable[tuple[str, bytes]], max_pages: int) -> bytes:
    """Takes each file's name and content. It stops at the first that does not fit."""
    writer = PdfWriter()
    for name, content in files:
        try:
            reader = PdfReader(BytesIO(content if content.startswith(b"%PDF-") else _page(content)))
            pages = len(writer.pages) + len(reader.pages)
            if not reader.pages:
                raise ValueError("The file has no pages.")
            if pages <= max_pages:
                writer.append(reader, import_outline=False)
        except Exception:
            # Both libraries raise errors of many types for a damaged file.
            raise InputError(
                "{name} cannot be read. It may be damaged, have a password, or be an image of "
                "over {limit} megapixels.",
                name=name,
                limit=_MAX_PIXELS // 10**6,
            ) from None
        if pages > max_pages:
            raise InputError(
                "With {name}, the evidence has {pages} pages. The limit is {limit}.",
                name=name,
                pages=pages,
                limit=max_pages,
            )
    file = BytesIO()
    writer.write(file)
    return file.getvalue()


def _page(content: bytes) -> bytes:
    image: Image.Image = Image.open(BytesIO(content), formats=("PNG", "JPEG"))
    if image.width * image.height > _MAX_PIXELS:
        raise ValueError("The image has too many pixels.")
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "I;16":
        # Converting a 16-bit scan directly would turn all but its blackest pixels white.
        image = image.point(lambda level: level / 256)
    image = image.convert("RGBA")
    # Only the width is limited, because a long screenshot would be unreadable at a page's height.
    inches = _PAGE_INCHES[image.width > image.height]
    image.thumbnail((round(inches * _MOST_DPI), image.height))
    page, file = Image.new("RGB", image.size, "white"), BytesIO()
    page.paste(image, mask=image)
    page.save(file, "PDF", resolution=max(image.width / inches, _LEAST_DPI), quality=85)
    return file.getvalue()
