import bz2
import csv
import gzip
import io
import json
import lzma
from compression import zstd

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmlr_fast import read_text
from mmlr_fast.formats.text import columns

TEXTS = ["Where is my card?", 'It says "no", twice', "one\ntwo; three", "", "Ça coûte 5 €"]
LABELS = ["card", "error", "card", "café", "error"]
ROWS = list(zip(TEXTS, LABELS, strict=True))


def table(rows, delimiter=",", end="\n"):
    csv.writer(file := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    return file.getvalue().replace("\n", end)


CLEAN = table([("text", "label"), *ROWS])
FLIPPED = [row[::-1] for row in ROWS]


@pytest.fixture
def read(tmp_path):
    def run(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_text(tmp_path / name, **options)

    return run


FORMS = {
    "clean.csv": CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "mark.CSV": "\ufeff" + CLEAN.rstrip(),
    "semicolons.csv": "sep=;\n" + table([("text", "label"), *ROWS], ";"),
    "tabs.csv": table([("text", "label"), *ROWS], "\t"),
    "quoted.tsv": table([("text", "label"), *ROWS], "\t"),
    "spreadsheet.txt": table([("text", "label"), *ROWS], "\t"),
    "empty rows.csv": "\n" + table([("text", "label"), (), *ROWS[:2], ("", " "), *ROWS[2:], ()]),
    "title.csv": '"Tickets" of March,\n\nExported,today\n' + CLEAN,
    "case.csv": table([(" TEXT", "Label "), *ROWS]),
    "extra.csv": table([("id", "text", "label", "by"), *((1, *row, "x") for row in ROWS)]),
    "trailing.csv": table([("text", "label", ""), *((*row, "") for row in ROWS)]),
    "pandas.csv": table([("", "text", "topic"), *((1, *row) for row in ROWS)]),
    "only text.csv": table([("text", "zzz"), *ROWS]),
    "only label.csv": table([("zzz", "label"), *ROWS]),
    "usual names.csv": table([("topic", "body"), *FLIPPED]),
    "headless.tsv": table(FLIPPED, "\t"),
    "headless.csv": table(FLIPPED),
    "headless semicolons.csv": table(FLIPPED, ";"),
    "all quoted.tsv": "".join(
        f'"{label}"\t"{text.replace(chr(34), 2 * chr(34))}"\n' for text, label in ROWS
    ),
    "bars.csv": table([("text", "label"), *ROWS], "|"),
    "wide title.csv": "Title,Tickets\n" + CLEAN,
    "r.tsv": table([("text", "label"), *((n, *row) for n, row in enumerate(ROWS))], "\t"),
    "joined quoted.csv": table([("text", "label"), *ROWS[:2]])
    + '\ufeff"text","label"\n'
    + table(ROWS[2:]),
    "joined.csv": table([("text", "label"), *ROWS[:2], ("\ufefftext", "label"), *ROWS[2:]]),
    "labels.csv": CLEAN.replace(",card", ", card\u00a0", 1).replace("café", "cafe\u0301"),
    "a.jsonl": "\n".join(json.dumps({"id": 1, "Text": t, "label": label}) for t, label in ROWS),
    "a.csv.gz": gzip.compress(CLEAN.encode()),
    "a.csv.bz2": bz2.compress(CLEAN.encode()),
    "a.csv.zst": zstd.compress(CLEAN[:20].encode()) + zstd.compress(CLEAN[20:].encode()),
    "a.json": json.dumps([{"text": text, "label": label} for text, label in ROWS], indent=1),
    "json.txt": json.dumps([{"text": text, "label": label} for text, label in ROWS]),
    "commas.txt": CLEAN,
    "text first.csv": table([("review", "sentiment"), *ROWS]),
    "mac.csv": CLEAN.replace("\n", "\r").replace("one\rtwo", "one\ntwo"),
    "twice translated.csv": CLEAN.replace("\n", "\r\r\n"),
    "a.csv.xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("piece", [3, 1 << 18])
@pytest.mark.parametrize("name", FORMS)
def test_files_as_people_save_them(read, name, piece, monkeypatch):
    monkeypatch.setattr("mmlr_fast.formats.text.lines._PIECE_BYTES", piece)
    assert read(name, FORMS[name]) == (TEXTS, LABELS)


@pytest.mark.filterwarnings("ignore:.*only one row")
@given(
    st.lists(
        st.tuples(st.text().filter(lambda t: not {"\r", "\ufeff"} & set(t)), st.sampled_from("ab"))
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(table([("text", "label"), *rows], delimiter).encode())
    assert list(zip(*read_text(path), strict=True)) == rows


def test_a_headerless_tsv_has_no_quoting_and_one_kind_of_line_break(read):
    texts = ['"opens', "has\ta tab\x85\u2028\x0c\rand breaks", 'closes"', "a, b", ""]
    assert read("a.tsv", "".join(f"x\t{text}\r\n" for text in texts))[0] == texts


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_unquoted_tsv_may_have_a_title_and_a_header(read, end):
    heading = ["\ufeffA title\t", "Label\tText"]
    rows = ["a\tone\u2028line\tand a tab", "", "\t", 'b \t"opens', "d\t", 'c\tx "y"', ""]
    texts = ["one\u2028line\tand a tab", '"opens', "", 'x "y"']
    found = read("a.tsv", end.join(heading + rows), text=2, label=1, format="tsv-unquoted")
    assert found == (texts, ["a", "b", "d", "c"])


def test_a_class_may_be_called_text(read):
    assert read("a.tsv", "text\tsend sms\ncall\tring\ntext\twrite\n")[1] == ["text", "call", "text"]


def test_columns_are_chosen_by_name_or_number(read):
    content = "Report\ntitle,Body,kind,label\nA,b,x,1\n,c,y,2\n"
    assert read("a.csv", content, text=["title", "body"], label="kind") == (
        ["A\nb", "c"],
        ["x", "y"],
    )
    assert read("a.csv", content, text="body") == (["b", "c"], ["1", "2"])
    assert read("a.tsv", "1\tfirst\tx\n2\tsecond\ty\n", text=2, label=3)[0] == ["first", "second"]
    assert read("a.csv", 'label\ttext\nx\t"a\n', format="tsv-unquoted") == (['"a'], ["x"])


def test_fasttext_lines(read):
    content = "__label__a one two\n\n__label__b\t__label__a three\r\nfour __label__b\n__label__a\n"
    texts, tags = read("a.txt", content, multilabel=True)
    assert (texts, tags) == (["one two", "three", "four", ""], [["a"], ["b", "a"], ["b"], ["a"]])
    assert read("a.tsv", "__label__a\tone\n") == (["one"], ["a"])
    assert read("a.tsv", "one\t__label__a\n") == (["one"], ["a"])


def test_tags(read):
    rows = [("text", "label"), ("1", "a, b"), ("2", ""), ("3", "b|a;b"), ("4", "['a', 'c, d']")]
    assert read("a.csv", table(rows), multilabel=True)[1] == [
        ["a", "b"],
        [],
        ["b", "a"],
        ["a", "c, d"],
    ]
    lines = '{"text": null, "label": ["a, b", 1.0]}\n{"text": 5, "label": []}'
    assert read("a.jsonl", lines, multilabel=True) == (["", "5"], [["a, b", "1"], []])
    with pytest.warns(UserWarning, match="multilabel=True"):
        read("a.tsv", "a\tone\nb\ttwo\na,b\tthree\n")


def test_labels_that_differ_in_case_are_settled_either_way(read):
    content = "text,label\none,Spam\ntwo,ham\nthree,spam\n"
    with pytest.raises(ValueError, match=r"line 4 .*'spam', but line 2 has 'Spam'.*label_case"):
        read("a.csv", content)
    assert read("a.csv", content, label_case="lower")[1] == ["spam", "ham", "spam"]
    assert read("a.csv", content, label_case="keep")[1] == ["Spam", "ham", "spam"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_never_guessed(read, encoding):
    line = 1 if encoding == "utf-16" else 6
    with pytest.raises(ValueError, match=f"line {line} is not utf-8 .*encoding="):
        read("a.csv", CLEAN.encode(encoding))
    assert read("a.csv", CLEAN.encode(encoding), encoding=encoding) == (TEXTS, LABELS)


@pytest.mark.parametrize("order", ["utf-16-le", "utf-16-be"])
def test_a_byte_of_a_character_is_not_counted_as_a_line_end(read, order):
    content = "\ufefftext,label\n上上,a\n\udc00,b\n".encode(order, "surrogatepass")
    with pytest.raises(ValueError, match="line 3 is not utf-16"):
        read("a.csv", content, encoding="utf-16")


def test_a_long_cell_is_read_and_the_modules_limit_is_restored(read):
    limit = csv.field_size_limit()
    assert len(read("a.csv", f"text,label\n{'x' * 10**6},a\n")[0][0]) == 10**6
    assert csv.field_size_limit() == limit


SENTENCES = [f"sentence number {n}" for n in range(60)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'text,label\n"two\nlines",a\nnone,\n', "line 4 has no label"),
        ("a.csv", "text,label\nalone\n", "line 2 has 1 cell.*no label"),
        ("a.csv", "text,label\nyes, but,a\n", "line 2 has 3 cell.*quotes"),
        ("a.csv", 'text,label\n"opens,a\nnext,b\n', "line 2 .*wrongly quoted"),
        ("a.tsv", 'label\ttext\na\t"so" he said\n', "line 2 .*tsv-unquoted"),
        ("a.csv", "id,body,topic\n1,a,b\n", "unclear.*'id', 'body', 'topic'.*text=NAME"),
        ("a.csv", "text,Text ,TEXT\n1,a,b\n", "unclear"),
        ("a.csv", "text,label,label\n1,a,b\n", "2 columns are named 'label'"),
        ("a.csv", table((s, "good") for s in SENTENCES), "looks like the text"),
        ("a.csv", table(enumerate(SENTENCES)), "no value of it recurs"),
        ("a.csv", table([("art", "inhalt"), *(("x", s) for s in SENTENCES)]), "may be a header"),
        ("a.csv", table([("id", "text"), *enumerate(SENTENCES)]), "no value of it recurs"),
        ("a.csv", "title,body\nfine,a\nbad,b\n", "unclear which column is the text"),
        ("a.csv", "id,text\n1,fine\n2,bad\n", "'id' would be the label"),
        ("a.csv", "0,1\na,is it so\nb,so it is\n", "may be a header"),
        ("a.csv", "a;b,c d\nb;a,d e\n", "commas or semicolons.*delimiter="),
        ("a.csv", "text:label\none:a\n", "pass delimiter="),
        ("a.csv", "one,a\ntwo,b\ntext,label\nthree,a\n", "line 1 .*above the header in line 3"),
        ("a.csv", "it is a long text,c\ntext,label\nthree,a\n", "line 1 looks like data"),
        ("a.csv", "text,label\nfirst\rpart,a\n", "line 2 has 1 cell"),
        ("a.csv", "text,label\nx,\"['a', 'b']\"\n", "line 2 .*multilabel=True"),
        ("a.csv", 'text,label\nx,"[0, 1, 0]"\n', "line 2 .*0 and 1"),
        ("a.tsv", "review\tgreat\nspam\tbuy now\nspam\tcheap pills\n", "looks like the text"),
        ("a.tsv", 'label\ttext\na\t"Great\n\nb\tsize\t5"\n', "line 2 .*whole rows"),
        ("a.txt", "__label__a,one\n", "'a,one'.*format='csv'"),
        ("a.xlsx", b"PK\x03\x04\x9c", "workbook"),
        ("a.csv", "v1,v2\na,is it so\na,so it is\nb,not so\n", "may be a header"),
        ("a.tsv", 'label\ttext\na\t"Great\nb\tbad\na\tsize 5"\n', "line 2 .*whole rows"),
        ("a.csv", "text,label\n".encode("utf-16-le"), "line 1 is not utf-8"),
        ("a.txt", "__label__a one\ntwo\n", "line 2 has no label"),
        ("a.txt", "__label__a __label__b one\n", "line 1 .*multilabel=True"),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"text": "c"}', "line 2 has no label"),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"label": "c"}', "line 2 has no key 'text'"),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"text": ', "line 2 is not one whole JSON"),
        ("a.json", '[{"text": "a", "label": "b"},\n5]', "item 2 .*JSON object"),
        ("a.json", '[{"text": "a", "label": "b"}, {"text": "a"}]', "item 2 has no label"),
        ("a.json", '[{"text": "a", "label": "b"},\n{"text', "line 2 .*JSON array"),
        ("a.jsonl", '{"text": ["a"], "label": "b"}', "line 1 .*not text"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cannot be decompressed"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_faults_are_named(read, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(name, content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": "body"}, "no column 'body'.*'text', 'label'"),
        ({"text": "text", "label": "text"}, "both"),
        ({"text": []}, "text is"),
        ({"label": []}, "label is"),
        ({"delimiter": ";;"}, "delimiter is"),
        ({"header": "yes"}, "header is"),
        ({"format": "jsonl", "header": True}, "no delimiter or header"),
        ({"format": "xlsx"}, "format is"),
        ({"encoding": "klingon"}, "encoding is"),
        ({"label_case": "upper"}, "label_case is"),
    ],
)
def test_bad_options_are_named(read, options, message):
    with pytest.raises(ValueError, match=message):
        read("a.csv", CLEAN, **options)


@pytest.mark.parametrize("content", ["", "\n\n", "text,label\n"])
def test_an_empty_file_has_no_rows(read, content):
    assert read("a.csv", content) == ([], [])


@pytest.mark.parametrize(
    "content",
    [
        "review\tGreat phone\nquestion\tIs it waterproof?\nquestion\tDoes it charge?\n",
        "a\t\nquestion\twhere is it\nb\thello\na\tbye\n",
        "sms\ttext\nsms\tsend a text\n",
        "positive\tgood\nnegative\tbad\n",
    ],
)
def test_no_row_is_lost_as_a_header(read, content):
    assert len(read("a.tsv", content)[0]) == content.count("\n")


@pytest.mark.parametrize("form", ["x\t{}", 'x,"{}"', "__label__x {}"])
@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_carriage_return_in_a_text_ends_no_row(read, form, row):
    texts = ["one\rtwo" if at == row else "three four" for at in range(3)]
    content = "".join(form.format(text) + "\n" for text in texts)
    assert read("a.csv" if "," in form else "a.txt", content) == (texts, ["x"] * 3)


def test_options_settle_the_delimiter_and_the_header(read):
    content = "v1:v2\na:is it so\na:so it is\nb:not so\n"
    assert read("a.txt", content, delimiter=":", header=True)[1] == ["a", "a", "b"]
    assert read("a.txt", content, delimiter=":", header=False)[1] == ["v1", "a", "a", "b"]
    assert read("a.csv", "text,label\na,b\n", header=False) == (["label", "b"], ["text", "a"])
    with pytest.raises(ValueError, match="may be a header"):
        read("a.txt", content, delimiter=":", text=2, label=1)
    assert read("a.csv", "Review,Liked\nfine,1\n", text=1, label=2) == (["fine"], ["1"])


def test_commas_in_the_texts_do_not_outvote_the_delimiter(read):
    assert read("a.csv", "a;Late, big win\nb;New, cheap phone\n")[1] == ["a", "b"]
    assert read("a.csv", "a; big win\nb; cheap phone\n")[1] == ["a", "b"]


def test_a_folder_for_each_class(tmp_path):
    for number, (text, label) in enumerate(ROWS):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / f"{number}.txt").write_bytes(text.replace("\n", "\r\n").encode())
    for name in "README", ".DS_Store", "card/.DS_Store", "card/Thumbs.db":
        (tmp_path / name).write_bytes(b"\xff")
    assert sorted(zip(*read_text(tmp_path), strict=True)) == sorted(ROWS)
    (tmp_path / "card/latin.txt").write_bytes(b"one\ncaf\xe9")
    with pytest.raises(ValueError, match=r"latin\.txt, line 2 is not utf-8"):
        read_text(tmp_path)
    (tmp_path / "card/deeper").mkdir()
    with pytest.raises(ValueError, match="card/deeper where a text file must be"):
        read_text(tmp_path)
    with pytest.raises(ValueError, match="needs a subfolder"):
        read_text(tmp_path / "error")


def test_each_column_is_looked_up_once(read, monkeypatch):
    names = []
    key_of = columns.key_of
    monkeypatch.setattr(columns, "key_of", lambda name: names.append(name) or key_of(name))
    content = table([[label, *["some words"] * 500] for label in "abab"])
    texts, _ = read("a.csv", content, text=list(range(2, 502)), label=1)
    assert texts[0] == "\n".join(["some words"] * 500)
    assert len(names) < 3 * 500
