import gzip
import json

import pytest

from esfair.tables import TableError, read_table

CLEAN = "id,gender,score\n007,female,1.5\n010,male,1234.25\n"
RECORDS = (
    '{"id": "007", "gender": "female", "score": 1.5}\n'
    '{"id": "010", "gender": "male", "score": 1234.25}\n'
)


@pytest.fixture
def read(tmp_path):
    def read(content, name="people.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return read


SAME_TABLE = {
    "clean.csv": CLEAN,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "decimal-commas.csv": CLEAN.replace(",", ";").replace(".", ","),
    "thousands.csv": "id;gender;score\n007;female;1,5\n010;male;1.234,25\n",
    "bom.csv": "\ufeff" + CLEAN,
    "mixed-line-ends.csv": CLEAN.replace("\n", "\r\n", 1),
    "title.csv": "Applicants\n\n" + CLEAN,
    "padded-title.csv": "Applicants,,\n,,\n" + CLEAN,
    "empty-rows.csv": CLEAN.replace("1.5\n", "1.5\n\n   \n,,\n"),
    "header-case.csv": CLEAN.replace("gender,score", "Gender ,SCORE"),
    "spaces.csv": CLEAN.replace(",", ", "),
    "trailing-separator.csv": CLEAN.replace("\n", ",\n"),
    "copy [2] *.CSV": CLEAN,
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "records.ndjson": RECORDS,
    "blank-lines.jsonl": "\ufeff" + RECORDS.replace("\n", "\r\n\r\n"),
    "array.json": json.dumps(list(map(json.loads, RECORDS.splitlines())), indent=2),
    "key-case.ndjson": RECORDS.replace("gender", "Gender", 1),
    "zipped.ndjson.gz": gzip.compress(RECORDS.encode()),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_each_way_of_saving_gives_the_same_table(read, name):
    table = read(SAME_TABLE[name], name)
    assert len(table.columns) == 3
    assert table.values("id") == [("007",), ("010",)]
    assert table.values("gender") == [("female",), ("male",)]
    assert table.numbers("score").tolist() == [1.5, 1234.25]


def test_lines_left_out_are_reported(read):
    assert read(CLEAN).notes == ()
    assert read("Applicants\n\n" + CLEAN).notes == (
        "people.csv: line 1 is above the header and was left out.",
    )


def test_quoted_cells_keep_separators_and_line_breaks(read):
    table = read('id,note\n1,"a, ""b""\nc"\n#2,\n')
    assert table.columns == {"id": ["1", "#2"], "note": ['a, "b"\nc', ""]}


def test_a_single_column_is_a_table(read):
    assert read("gender\nf\nm\n").columns == {"gender": ["f", "m"]}


def test_an_unnamed_column_with_cells_is_kept(read):
    assert list(read(",gender,score\n0,f,1\n").columns) == ["column 1", "gender", "score"]


def test_json_keeps_nested_late_and_repeated_values(read):
    lines = ['{"id": 1}'] * 30_000 + ['{"id": "x", "a/b": {"it\'s": true}, "tags": ["f", 2, null]}']
    table = read("\n".join(lines), "people.ndjson")
    assert len(table) == 30_001
    assert table.values("id")[-2:] == [("1",), ("x",)]
    assert table.values("a/b.it's")[-2:] == [(), ("true",)]
    assert table.values("tags")[-1] == ("f", "2")


REFUSED = {
    "long.csv": (
        "Title\n\n" + CLEAN + "011,male,3,4\n",
        "line 6 has more cells than the header's 3",
    ),
    "short.csv": (CLEAN + "011,male\n", "line 4 has fewer cells"),
    "late.csv": (CLEAN + "1,f,2\n" * 50_000 + "1,f\n", "line 50004 has fewer cells"),
    "quote.csv": (CLEAN + '011,"male,3\n012,male,4\n', "line 4: .*unterminated quote"),
    "twice.csv": ("id,Score,score\n1,2,3\n", "two columns are called 'score'"),
    "totals.csv": (CLEAN + "Total,,1235.75\n", "row of totals"),
    "header.csv": ("id,gender\n", "a header but no rows"),
    "empty.csv": ("", "no rows"),
    "latin.csv": ("id,name\n1,Zoë\n".encode("latin-1"), "not UTF-8"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:-12], "ended before"),
    "cut.ndjson": (RECORDS + '\n{"id": ', "line 4, character 8"),
    "scalar.ndjson": (RECORDS + "3\n", "line 3 is not a JSON object"),
    "empty.ndjson": ("\n", "no rows"),
    "bare.ndjson": ("{}\n", "no rows"),
    "sheet.xlsx": (CLEAN, "cannot be opened as a workbook"),
    "text.parquet": (CLEAN, "not a whole Parquet file"),
    "report.pdf": ("", "must end in one of .csv"),
    "cut.json": ('[\n{"id": 1},\n{"id": ', "line 3, character 8"),
    "numbers.json": ('[{"id": 1}, 2]', "item 2 of its array is not a JSON object"),
    "nan.json": ('[{"score": NaN}]', "JSON has no NaN"),
    "none.json": ("[]", "no rows"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "both.ndjson": ('{"id": 1, "ID": 2}', "a record has both 'id' and 'ID'"),
    "no-hits.json": ('{"hits": {"hits": []}}', "has no hits"),
    "odd-hits.json": ('{"hits": {"hits": [1]}}', "hit 1 is not shaped like"),
    "error.json": ('{"error": {}, "status": 404}', "a cluster's error, with status 404"),
    "batch.json": ('{"responses": []}', "several search responses"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_malformed_file_is_refused_with_its_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(TableError, match=f"{name}: .*{cause}"):
        read(content, name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(TableError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


def test_an_unknown_column_lists_the_known_ones(read):
    with pytest.raises(TableError, match=r"no column 'sex'.*'id', 'gender', 'score'"):
        read(CLEAN).values("sex")


def test_a_point_before_three_digits_is_ambiguous_only_among_semicolons(read):
    assert read("id,score\n1,1.234\n").numbers("score").tolist() == [1.234]
    with pytest.raises(TableError, match=r"column 'score', line 2: .*--decimal"):
        read("id;score\n1;1.234\n").numbers("score")


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.csv", 'Title\n\nid,note,score\n1,"a\nb",2\n\n,,\n2,c,high\n', "line 8"),
        ("a.ndjson", '{"score": 1}\n\n{}\n{"score": null}\n{"score": "high"}\n', "line 5"),
        ("a.json", '[{"score": 1},\n\n{},\n{"score": "high"}]', "item 3"),
        (
            "a.json",
            '{"hits": {"hits": [{"_id": "a"}, {"_source": {"score": "high"}}]}}',
            "hit 2",
        ),
    ],
)
def test_a_bad_number_is_placed_where_the_file_has_it(read, name, content, place):
    with pytest.raises(TableError, match=f"column 'score', {place}: 'high' is not a number"):
        read(content, name).numbers("score")


def test_a_search_response_is_a_table_of_hits(read):
    hits = [
        {"_id": "007", "_score": 2.5, "_source": {"who": {"sex": "f"}}, "fields": {"age": [31]}},
        {"_id": "010", "_score": 1, "fields": {"who.sex": ["m"], "age": [40, 41]}},
    ]
    response = {"hits": {"total": {"value": 90}, "hits": hits}}
    for indent in (None, 2):
        table = read(json.dumps(response, indent=indent) + "\n", "response.json")
        assert table.columns["_id"] == ["007", "010"]
        assert table.numbers(table.score).tolist() == [2.5, 1]
        assert table.values("who.sex") == [("f",), ("m",)]
        assert table.values("age") == [("31",), ("40", "41")]
        assert table.notes == ("response.json: only 2 of the search's 90 matches are in it.",)
