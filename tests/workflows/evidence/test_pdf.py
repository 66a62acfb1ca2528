from io import BytesIO

import pytest
from pypdf import PdfReader

from services.workflows.evidence.pdf import PdfSection, render_pdf


@pytest.mark.parametrize("name", ["髙橋ｶﾅ", "Łukasz Čapek", "Nguyễn Hường", "Şahin 様", "Ольга"])
def test_a_name_is_printed_as_written(name):
    document = render_pdf("Title", "Footer", [PdfSection("Heading", [("Name", name)])])
    assert name in PdfReader(BytesIO(document)).pages[0].extract_text()
