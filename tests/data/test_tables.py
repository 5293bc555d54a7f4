import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textcnn import UserError
from textcnn.config.schema import DatasetSettings
from textcnn.data.files.formats import open_table
from textcnn.data.files.spreadsheet import write_csv
from textcnn.data.files.table import ReadOptions
from textcnn.data.sources import read_dataset

from helpers import write_table

ENGLISH = [(f'Café number {n} is “fine”, really; "{n}" costs £5', "good" if n % 2 else "bad") for n in range(12)]
CHINESE = [(f"这部电影的第{n}集很好看，我们都喜欢", "体育" if n % 2 else "娱乐") for n in range(12)]


def read(path, **options):
    return [(row.text, *row.labels) for row in read_dataset(DatasetSettings("file", str(path), **options)).rows]


def typed(tmp_path, content, name="rows.csv"):
    (tmp_path / name).write_text(content, "utf-8")
    return tmp_path / name


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("header", [("text", "label"), ("TEXT ", " Label"), ("v2", "v1"), None])
@pytest.mark.parametrize("rows", [ENGLISH, CHINESE])
def test_separators_and_headers(tmp_path, rows, separator, header):
    assert read(write_table(tmp_path / "rows.csv", rows, header, delimiter=separator)) == rows


def test_an_encoding_that_shows_only_late(tmp_path):
    rows = [(f"plain row number {n} " * 5 + "end", "ab"[n % 2]) for n in range(4000)] + ENGLISH
    assert read(write_table(tmp_path / "rows.csv", rows, encoding="cp1252")) == rows


@given(
    st.lists(
        st.lists(st.sampled_from([*'yz "\n\t,;好', ", ", "; "])).map("".join).map(lambda text: f"x{text}x"), min_size=2
    ),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_comes_back(tmp_path_factory, texts, separator):
    rows = [(text, "ab"[n % 2]) for n, text in enumerate(texts)]
    assert read(write_table(tmp_path_factory.mktemp("t") / "rows.csv", rows, delimiter=separator)) == rows


@pytest.mark.parametrize("title", ["Reviews\n\n", "Reviews,\n,\n", "Exported, 3 May\n", "sep=,\n"])
def test_titles_and_empty_rows(tmp_path, title):
    path = typed(tmp_path, f"{title}text,label\nnice one,a\n\n,\npoor one,b\n\n")
    assert read(path) == [("nice one", "a"), ("poor one", "b")]


def test_cells_stay_text(tmp_path):
    rows = [("null", "007"), ("NA", "None"), ("None", "nan"), ("nan", "-1"), ("007", "1")]
    assert read(write_table(tmp_path / "rows.csv", rows)) == rows


@pytest.mark.parametrize("later", ["third", 'third"', 'the "third" one'])
def test_a_stray_quote_merges_no_rows(tmp_path, later):
    path = typed(tmp_path, f'text\tlabel\n"first\ta\nsecond\tb\n{later}\ta\n', "rows.tsv")
    assert read(path) == [('"first', "a"), ("second", "b"), (later, "a")]


def test_two_lines_between_quote_marks_are_a_question(tmp_path):
    path = typed(tmp_path, 'text\tlabel\n"first\ta\nsize 12"\tb\nthird\ta\n', "rows.tsv")
    with pytest.raises(UserError, match=r"Lines 2 to 3.*quoting=true.*quoting=false"):
        read(path)
    assert read(path, quoting=False) == [('"first', "a"), ('size 12"', "b"), ("third", "a")]
    assert read(path, quoting=True) == [("first\ta\nsize 12", "b"), ("third", "a")]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_valid_file_is_never_cut_into_other_rows(tmp_path, separator):
    rows = [("fine", "1"), ("late", "2"), ("Qty,1\nPrice,2\nthanks".replace(",", separator), "1")]
    path = write_table(tmp_path / "rows.csv", rows, delimiter=separator)
    with pytest.raises(UserError, match=r"Lines 4 to 6.*quoting=true"):
        read(path)
    assert read(path, quoting=True) == rows
    rows[2] = ("Hi, thanks\nWell, thanks\nbye".replace(",", separator), "1")
    assert read(write_table(path, rows, delimiter=separator)) == rows


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("line", ["Yes,I was in", "{},apples", "Qty,7"])
def test_inner_lines_without_the_files_labels_are_no_question(tmp_path, separator, line):
    text = "\n".join(line.format(n) for n in range(8)).replace(",", separator)
    rows = [*ENGLISH, (text, "good")]
    assert read(write_table(tmp_path / "rows.csv", rows, delimiter=separator)) == rows


@given(st.lists(st.tuples(*[st.text("'@=+- \t\n5x", max_size=5)] * 3), min_size=1))
def test_a_sheet_gives_back_every_cell(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("t") / "sheet.csv"
    write_csv(path, [("@id", "text", "label"), *rows])
    with open_table(path, ReadOptions(quoting=True, header=True, separator=",")) as table:
        assert table.columns == ["@id", "text", "label"]
        assert [tuple(record.cells) for record in table.records] == rows


def test_a_file_with_bare_formulas_is_no_sheet_but_its_labels_may_be(tmp_path):
    path = write_table(tmp_path / "rows.csv", [("@anna hi", "'-ve"), ("'@anna' she said", "-ve"), ("ok", "b")])
    assert read(path) == [("@anna hi", "-ve"), ("'@anna' she said", "-ve"), ("ok", "b")]


def test_rows_have_the_numbers_of_a_spreadsheet(tmp_path):
    path = typed(tmp_path, 'Export\n\ntext,label\n"one\nmore",a\n\n,b\ntwo,b\n')
    assert [(row.place, row.number) for row in read_dataset(DatasetSettings("file", str(path))).rows] == [
        (0, 4),
        (2, 7),
    ]


def test_a_file_that_never_quotes_needs_no_override(tmp_path):
    rows = [('"Great" is too much', "a"), ("fine", "b"), ('"first', "c"), ('size 12"', "d")]
    assert read(typed(tmp_path, "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in rows))) == rows


@pytest.mark.parametrize(
    "content",
    ["text,label\none,a\ntwo, and more,b\nthree,b\n", "v1,v2,,\na,one,,\nb,two, and more,\n" + "b,three,,\n" * 30],
)
def test_a_text_that_spilled_over_is_put_together(tmp_path, caplog, content):
    assert read(typed(tmp_path, content))[:3] == [("one", "a"), ("two, and more", "b"), ("three", "b")]
    assert "held the separator: lines 3." in caplog.text


def test_a_header_is_no_row_and_a_row_no_header(tmp_path):
    rows = [("one", "review"), ("two", "spam"), ("three", "review"), ("four", "spam")]
    assert read(write_table(tmp_path / "rows.csv", rows, None)) == rows
    assert read(write_table(tmp_path / "rows.csv", [*rows[:2], ("text", "label"), *rows[2:]])) == rows
    wide = [("it is fine", "spam", "web"), *((f"text {n}", "review", "feedback") for n in range(4))]
    assert read(write_table(tmp_path / "rows.csv", wide, ("body", "kind", "via")), label="2") == [
        row[:2] for row in wide
    ]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ('"say \\"x\\", ok","a"\n"plain","b"\n', [('say "x", ok', "a"), ("plain", "b")]),
        ('label,text\n"a","he said "wow""\n"b","plain"\n', [('he said "wow"', "a"), ("plain", "b")]),
        ('text;label\n"one;a\ntwo;b\nsize 12";a\n', [('"one', "a"), ("two", "b"), ('size 12"', "a")]),
        (
            "a,it is good, truly\nb,it is bad, alas\na,so nice, yes\nb,it is poor\n",
            [("it is good, truly", "a"), ("it is bad, alas", "b"), ("so nice, yes", "a"), ("it is poor", "b")],
        ),
        ("label,text\n__label__a,one\n__label__b,two\n", [("one", "__label__a"), ("two", "__label__b")]),
        ("text,label\none,1\ntwo,1.0\nthree,2\n", [("one", "1"), ("two", "1"), ("three", "2")]),
        ("Ticket ID,Description,Mood\nx1,it broke again,a\nx2,all is fine,b\n", None),
    ],
)
def test_files_from_careless_writers(tmp_path, content, rows):
    if rows:
        assert read(typed(tmp_path, content)) == rows
    else:
        assert read(typed(tmp_path, content), label="mood") == [("it broke again", "a"), ("all is fine", "b")]


def test_a_named_separator_and_header(tmp_path):
    path = typed(tmp_path, "text, or so@label\nup, he said@b\n")
    assert read(path, separator="@", header=False, text="1") == [("text, or so", "label"), ("up, he said", "b")]


def test_a_damaged_byte_stops_until_the_encoding_is_named(tmp_path, caplog):
    path = write_table(tmp_path / "rows.csv", [*ENGLISH, ("cut X", "bad")])
    path.write_bytes(path.read_bytes().replace(b"X", b"\xe9"))
    with pytest.raises(UserError, match=r"rows\.csv.*dataset\.encoding"):
        read(path)
    assert read(path, encoding="utf-8") == [*ENGLISH, ("cut \ufffd", "bad")]
    assert caplog.text.count("not utf-8: lines 14.") == 1
    with pytest.raises(UserError, match="lines 2, 3, 4, 5"):
        read(write_table(path, CHINESE, encoding="gb18030"), encoding="utf-8")


def test_spellings_of_a_label_are_one_class(tmp_path):
    labels = ["体育", "体育 ", "positive", "Positive", "positive"]
    rows = read(write_table(tmp_path / "rows.csv", [(f"text {n}", label) for n, label in enumerate(labels)]))
    assert [label for _, label in rows] == ["体育", "体育", "positive", "positive", "positive"]


def test_skipped_rows_and_rare_classes_are_named(tmp_path, caplog):
    assert len(read(typed(tmp_path, "text,label\none,a\n,a\nthree,\nfour,rare\n"))) == 2
    assert "without a text: lines 3." in caplog.text
    assert "without a label: lines 4." in caplog.text
    assert "'rare' (1)" in caplog.text


@pytest.mark.parametrize(
    "first", ["Refund please,refund", "Thanks,thanks", "What did you think of the service that you had today?,Mood"]
)
def test_a_first_row_with_a_label_of_its_own_is_a_question(tmp_path, first):
    body = "".join(f"it was order {n},{'ab'[n % 2]}\n" for n in range(8))
    with pytest.raises(UserError, match=r"dataset\.header=false"):
        read(typed(tmp_path, f"{first}\n{body}"))


@pytest.mark.parametrize(
    "header", ["Ticket summary,Assigned team", "user query,team", "Query,team", "Texto del mensaje,Tipo", "新闻,栏目"]
)
def test_a_header_of_unusual_names_is_no_question(tmp_path, header):
    rows = [(f"it was order {n}", ("late", "billed")[n % 2]) for n in range(8)]
    assert read(write_table(tmp_path / "rows.csv", rows, header.split(","))) == rows


def test_a_title_beside_the_text_is_pointed_out(tmp_path, caplog):
    rows = [(f"The heading of review number {n}", f"it was order {n}" if n else "", "ab"[n % 2]) for n in range(40)]
    assert read(write_table(tmp_path / "rows.csv", rows, ("title", "text", "label"))) == [row[1:] for row in rows[1:]]
    assert "'dataset.text=[title,text]' joins" in caplog.text


def test_a_test_file_is_read_by_the_training_columns(tmp_path):
    train = typed(tmp_path, "story,mood\nall is fine,a\nit broke,b\n")
    test = typed(tmp_path, "comment,story,mood,label\nour own note,it works,a,x\n", "test.csv")
    assert read(train, header=True, test_path=str(test))[2] == ("it works", "a")


def test_columns_by_name_or_number(tmp_path):
    path = typed(tmp_path, "id,Title,Story,Stars\n1,aa,bb,5\n2,cc,dd,4\n")
    assert read(path, text=("title", "story"), label="stars") == [("aa bb", "5"), ("cc dd", "4")]
    assert read(path, text="story", label="4") == [("bb", "5"), ("dd", "4")]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("text,label\n", {}, "no rows"),
        ("text,label\none,only\ntwo,only\n", {}, "'only'"),
        ("text,label\none,a\ntwo,b,and more\nthree,b\n", {}, "Line 3"),
        ("text,label\none,a\ntwo,b\n", {"text": "body"}, "'text', 'label'"),
        ("text,label\none,a\ntwo,b\n", {"encoding": "utf-9"}, "utf-9"),
        (
            "Feedback,Review,label\nthe parcel came late and wet,1,a\nall of it was just right,5,b\n",
            {},
            "text=Feedback",
        ),
        ("text,toxic,rude\none,0,1\ntwo,1,1\nthree,0,0\nfour,0,0\n", {}, r"label=\[toxic,rude\]"),
        ("text,a,b\none,0,1\ntwo,1,high\n", {"label": ("a", "b")}, r"rows\.csv: On line 3.*'b' is 'high'.*0 or 1"),
        ("text,label,day\none,a,2024-01-01\n\ntwo,b,soon\n", {"time": "day"}, r"rows\.csv, line 4.*'soon'"),
        ("text,label,day\none,a,1\ntwo,b,\n", {"time": "day"}, r"rows\.csv, line 3.*time"),
        ("text,label\none,a|b\ntwo,b|c\n", {}, r"rows\.csv, line 2.*label_separator"),
        ("text,source,intent_code\n" + "".join(f"text {n},web,c{n}\n" for n in range(4)), {}, "source.*intent_code"),
        (
            "note,body,label\nthe parcel came late and wet,,a\n,all of it was just right,b\nno,nobody called,a\n",
            {},
            r"\[note,body\]",
        ),
        ("text,topic,sentiment\none,a,x\ntwo,b,y\n", {}, "dataset.label=topic, dataset.label=sentiment"),
    ],
)
def test_a_faulty_file_is_explained(tmp_path, content, options, message):
    with pytest.raises(UserError, match=message):
        read(typed(tmp_path, content), **options)


def test_a_label_found_only_in_the_test_file(tmp_path):
    test = write_table(tmp_path / "test.csv", [("some text", "good"), ("more text", "10"), ("and more", "9")])
    with pytest.raises(UserError, match=r"'9' \(test\.csv, line 4\), '10' \(test\.csv, line 3\)"):
        read(write_table(tmp_path / "rows.csv", ENGLISH), test_path=str(test))


def weighted(tmp_path, cell, **options):
    rows = [("good film", "a", "2"), ("bad film", "b", cell), ("no label yet", "", "")]
    path = write_table(tmp_path / "rows.csv", rows, ("said", "kind", "target"))
    return read_dataset(DatasetSettings("file", str(path), weight="target", **options))


@pytest.mark.parametrize(
    ("cell", "weight"),
    {
        "0": 0, " 0.5 ": 0.5, "0,125": 0.125, "1,5": 1.5, "1.250": 1.25, "1e-3": 0.001, "50 %": 0.5, "３": 3,
        "1,200.5": 1200.5, "1.200,5": 1200.5, "1\u202f200": 1200, "1,200,000": 1.2e6,
    }.items(),
)  # fmt: skip
def test_weights_as_people_write_them(tmp_path, cell, weight):
    assert [(*row.labels, row.weight) for row in weighted(tmp_path, cell).rows] == [("a", 2), ("b", weight)]


@pytest.mark.parametrize("cell", ["", "-1", "inf", "nan", "high", "1,200", "1,2,3"])
def test_a_bad_weight_names_its_line(tmp_path, cell):
    with pytest.raises(UserError, match=r"rows.csv: On line 3, .*weight"):
        weighted(tmp_path, cell)


def test_a_test_file_needs_no_weights_and_has_the_remembered_label_column(tmp_path):
    test = write_table(tmp_path / "test.csv", [("fine film", "a", "b")], ("said", "kind", "label"))
    dataset = weighted(tmp_path, "3", test_path=str(test))
    assert dataset.label_columns == ("kind",)
    assert (dataset.rows[-1].labels, dataset.rows[-1].weight) == (("a",), 1)
    write_table(test, [("fine film", "b")], ("said", "label"))
    assert weighted(tmp_path, "3", test_path=str(test)).rows[-1].labels == ("b",)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("inner", ",;\t")
@pytest.mark.parametrize("place", [0, 5])
def test_a_quoted_text_of_thousands_of_lines(tmp_path, separator, inner, place):
    rows = [*ENGLISH[:place], (f"a line{inner} of a log\n" * 3000 + "end", "bad"), *ENGLISH[place:]]
    assert read(write_table(tmp_path / "rows.csv", rows, delimiter=separator)) == rows


@pytest.mark.parametrize("name", ["rows.jsonl-0000{}-of-00002", "rows.jsonl.{}", "2024/0{}/stream-1.gz"])
def test_shards_with_no_usual_suffix(tmp_path, name):
    for number, rows in enumerate((ENGLISH[:5], ENGLISH[5:])):
        path = tmp_path / name.format(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        data = "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows).encode()
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    assert read(tmp_path) == ENGLISH


def test_csv_shards_with_no_suffix_are_not_a_text_each(tmp_path):
    write_table(tmp_path / "export000000000000", ENGLISH[:5])
    write_table(tmp_path / "export000000000001", ENGLISH[5:])
    with open_table(tmp_path, ReadOptions(plain_lines=True)) as table:
        assert [tuple(record.cells) for record in table.records] == ENGLISH


def test_a_table_beside_the_folders_of_classes(tmp_path):
    for number, (text, label) in enumerate(ENGLISH):
        (tmp_path / label).mkdir(exist_ok=True)
        typed(tmp_path, text, f"{label}/{number}.txt")
    typed(tmp_path, "file,author\n0.txt,Ann\n1.txt,Bob\n", "index.csv")
    assert sorted(read(tmp_path)) == sorted(ENGLISH)


@pytest.mark.parametrize("span", [[0, 4, "place"], {"start": 0, "end": 4, "labels": ["place"]}])
def test_spans_are_no_classes(tmp_path, span):
    path = typed(tmp_path, json.dumps({"text": "Rome is far", "label": [span]}), "rows.jsonl")
    with pytest.raises(UserError, match="On line 1, the labels mark parts of the text"):
        read(path)
