from io import BytesIO

import pytest
from pypdf import PdfReader

from services.workflows.evidence.pdf import Section, render_pdf


@pytest.mark.parametrize("name", ["髙橋ｶﾅ", "Łukasz Čapek", "Nguyễn Hường", "Şahin 様", "Ольга"])
def test_a_name_is_printed_as_written(name):
    document = render_pdf("Title", "Footer", [Section("Heading", [("Name", name)])])
    assert name in PdfReader(BytesIO(document)).pages[0].extract_text()
