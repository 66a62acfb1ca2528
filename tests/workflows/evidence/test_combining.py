from io import BytesIO

import pytest
from PIL import ExifTags, Image
from pypdf import PdfReader

from services.domain.errors import InputError
from services.workflows.evidence.combining import combined
from tests.workflows.evidence.files import image, pdf


def pages_of(*contents, limit=49):
    files = [(f"file-{number}", content) for number, content in enumerate(contents, 1)]
    return PdfReader(BytesIO(combined(files, limit))).pages


def picture_in(content):
    return pages_of(content)[0].images[0].image


def test_pages_keep_their_order_up_to_the_limit():
    files = pdf("a", "b"), pdf("c", user_password="", owner_password="bank")
    assert [page.extract_text().strip() for page in pages_of(*files, limit=3)] == ["a", "b", "c"]
    with pytest.raises(InputError, match="With file-2, the evidence has 3 pages"):
        pages_of(*files, limit=2)


@pytest.mark.parametrize(
    ("content", "grey"),
    [
        (image("PNG", "RGBA", color=(0, 0, 0, 0)), 255),
        (image("PNG", "I;16", color=100 * 256), 100),
        (image("PNG", "1", color=0), 0),
        (image("JPEG", "CMYK", color=(0, 0, 0, 255)), 0),
    ],
    ids=["transparent", "16-bit", "black and white", "CMYK"],
)
def test_an_image_looks_as_it_does_on_white(content, grey):
    assert picture_in(content).convert("L").getpixel((5, 5)) == pytest.approx(grey, abs=2)


def test_a_photo_is_upright_and_reduced_but_a_long_screenshot_stays_readable():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert picture_in(image("JPEG", size=(3308, 2000), exif=exif)).size == (1654, 2736)
    assert picture_in(image("PNG", size=(400, 6000))).size == (400, 6000)


@pytest.mark.parametrize(
    "content",
    [b"%PDF-1.7 nothing", pdf("a", user_password="secret"), image("JPEG")[:300]],
    ids=["damaged", "password", "cut off"],
)
def test_an_unreadable_file_is_named(content):
    with pytest.raises(InputError, match="file-2 cannot be read"):
        pages_of(pdf("a"), content)
