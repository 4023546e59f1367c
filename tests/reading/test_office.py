"""Workbooks, Word files and PDFs. The files in `cases/` are model-written."""

import datetime
import zipfile
from pathlib import Path

import openpyxl
import pypdfium2
import pytest
from openpyxl.styles import Font

from targ_jax import TargError
from targ_jax.reading.formats import MAX_UNPACKED_MEGABYTES
from targ_jax.reading.knowledge import read_files, read_knowledge

CASES = Path(__file__).with_name("cases")


def test_every_visible_sheet_is_read_with_its_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    sheet, prices, hidden = book.active, book.create_sheet("Prices"), book.create_sheet("Own")
    rows = [["Our FAQ"], ["Category", "Q", "A"], ["Tents", "Dogs?", "Yes."], [None, "Cats?", "No."]]
    for row in [*rows, ["Huts", "Fires?", "Old."]]:
        sheet.append(row)
    sheet.merge_cells("A1:C1")
    sheet.merge_cells("A3:A4")
    sheet["C5"].font = Font(strike=True)
    prices.append(["Item", "Price"])
    prices.append(["Map", 2])
    hidden.append(["Secret", "code"])
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    reading = read_files(tmp_path)
    assert [(f.source, f.topic, f.text) for f in reading.knowledge] == [
        ("a.xlsx, Sheet, row 3", "Sheet > Tents", "Yes."),
        ("a.xlsx, Sheet, row 4", "Sheet > Tents", "No."),
        ("a.xlsx, Prices, row 2", "a > Prices", "Item: Map; Price: 2"),
    ]
    reasons = [line.partition("a.xlsx, ")[2] for line in reading.skipped]
    assert reasons == ["sheet Own: is hidden", "Sheet, row 5: has no answer"]


@pytest.mark.parametrize(
    ("value", "pattern", "shown"),
    [
        (1234.5, '"£"#,##0.00', "£1,234.50"),
        (2.675, r"#,##0.00\ [$€-407]", "2.68 €"),
        (0.05, "0%", "5%"),
        (1632, "00000", "01632"),
        (0.1 + 0.2, "General", "0.3"),
        (datetime.date(2026, 3, 1), "dd/mm/yy", "2026-03-01"),
        (datetime.time(9, 30), "h:mm", "09:30"),
    ],
)
def test_a_cell_reads_as_it_is_shown(tmp_path, value, pattern, shown):
    book = openpyxl.Workbook()
    book.active.append(["question", "answer"])
    book.active.append(["What?", value])
    book.active["B2"].number_format = pattern
    book.save(tmp_path / "a.xlsx")
    assert read_knowledge(tmp_path)[0].text == shown


def test_a_word_file_keeps_its_headings_and_table():
    found = {(f.topic, f.text) for f in read_knowledge(CASES / "hall.docx")}
    room = "Room: Garden room; Seats: 35; Price per hour: £13"
    assert ("Hiring Thistleby Village Hall > Rooms", room) in found


def test_a_pdf_keeps_its_headings_and_loses_its_page_numbers():
    found = {f.source: f.text for f in read_knowledge(CASES / "allotments.pdf")}
    assert "no taller than 2.3 metres at the ridge." in found["allotments.pdf, Sheds"]
    assert len(found) == 7
    assert "Page" not in "".join(found.values())


def test_a_pdf_without_text_is_named_as_a_scan(tmp_path):
    document = pypdfium2.PdfDocument.new()
    document.new_page(100, 100)
    document.save(tmp_path / "a.pdf")
    with pytest.raises(TargError, match=r"a\.pdf: has no text layer, as a scan"):
        read_knowledge(tmp_path)


def test_a_file_that_unpacks_to_too_much_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("word/document.xml", bytes(MAX_UNPACKED_MEGABYTES[".docx"] * 10**6 + 1))
    with pytest.raises(TargError, match="MB when unpacked"):
        read_knowledge(tmp_path)
