import gzip
import json
import re
from pathlib import Path

import pytest

import esfair
from esfair.files import OutputError, write_atomically

ROOT = Path(__file__).parents[2]
TABLE = "--label grade --query q --feature a,b --field sex --protected f"
LETOR = "--field 3 --protected 1"


@pytest.fixture(autouse=True)
def files(train, judgements):
    data = judgements()
    rows = list(zip(data.queries, *data.values.T, data.protected, data.labels, strict=True))
    table = [f"q{q},{a:.4f},{b:.4f},{'F' if p else 'M'},{y:.4f}" for q, a, b, p, y in rows]
    Path("t.csv").write_text("\n".join(["q,a,b,sex,grade", *table]))
    letor = [
        f"{y:.4f} qid:{q} 1:{a:.4f} 2:{b:.4f} {'3:1.000' * int(p)} # d{number}"
        for number, (q, a, b, p, y) in enumerate(rows)
    ]
    Path("t.txt").write_text("\n".join(["# generated", *letor]))


def weights(model):
    return [*(feature["weight"] for feature in model["features"]), model["group"]["weight"]]


def test_the_report_compares_methods_and_the_model_has_the_first_gamma(train):
    result = train(f"t.csv {TABLE} --gamma 2,0.5 --gamma 0 --output m.json")
    titles = re.findall(r"^(\S.*?)  +0\.\d{3}", result.stdout.partition("Exposure ratio:")[0], re.M)
    assert titles == ["colour-blind", "ordinary", "DELTR, gamma 0.5", "DELTR, gamma 2 *"]
    assert "20/20" in result.stderr
    assert (result.model["version"], result.model["training"]["gamma"]) == (1, 2)
    assert esfair.Deltr(model="m.json").feature_fields() == ("a", "b")


def test_every_form_of_the_same_judgements_gives_the_same_model(train):
    expected = weights(train(f"t.csv {TABLE} --gamma 1 --output m.json").model)
    Path("e.csv").write_text(Path("t.csv").read_text().replace(",", ";").replace(".", ","))
    Path("t.gz").write_bytes(gzip.compress(Path("t.txt").read_bytes().replace(b"\n", b"\r\n")))
    for source in (f"e.csv {TABLE} --decimal ,", f"t.txt {LETOR}", f"t.gz {LETOR} --test t.txt"):
        model = train(f"{source} --gamma 1 --output m.json").model
        assert weights(model) == pytest.approx(expected)


def test_features_are_mapped_to_fields(train):
    mapping = "--feature 2=_score --feature 1=profile.years --group women --blind"
    model = train(f"t.txt {LETOR} {mapping} --gamma 1 --output m.json").model
    assert [(f["field"], f["missing"]) for f in model["features"]] == [
        ("_score", 0),
        ("profile.years", 0),
    ]
    assert model["group"] == {"name": "women", "weight": 0}


def test_a_stray_spelling_shows(train):
    Path("s.csv").write_text(Path("t.csv").read_text().replace(",F,", ",F.,", 1))
    shown = train(f"s.csv {TABLE} --gamma 0").stdout
    assert re.search(r"In the group: f \(\d+\). Outside it: m \(\d+\), f\. \(1\)", shown)


def test_a_sparse_file_to_test_on_may_lack_a_feature(train):
    Path("s.txt").write_text("2 qid:1 1:5\n1 qid:1 1:-5 3:1")
    assert re.search(r"ordinary \* +1.000", train(f"t.txt {LETOR} --gamma 0 --test s.txt").stdout)


def test_empty_cells_are_reported(train):
    Path("s.csv").write_text("a,sex,grade\n1,f,1\n,m,2\n5,,3\n")
    options = "--label grade --feature a --field sex --protected f --test s.csv --output m.json"
    result = train(f"s.csv {options}")
    assert "33.3% protected, 1 unknown.\na is empty in 1 rows" in result.stdout
    assert result.model["features"][0]["missing"] == 3


@pytest.mark.parametrize("source", [f"t.csv {TABLE}", f"t.txt {LETOR}"])
def test_exported_judgements_pass_and_train_the_same_model(train, source):
    direct = train(f"{source} --preprocess --share 0.3 --export x.txt --output m.json").model
    lines = [line.split() for line in Path("x.txt").read_text().splitlines()[2:]]
    assert len({tuple(line[6:]) for line in lines}) == 180
    for query in range(1, 7):
        protected = [line[4] == "3:1.0" for line in lines if line[1] == f"qid:{query}"]
        assert len(protected) == 30
        assert esfair.measures.fair_test(protected, 0.3)
    again = train(f"x.txt {LETOR} --gamma 0 --output m.json").model
    assert weights(again) == pytest.approx(weights(direct), abs=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--output t.csv", "it is an input"),
        ("--output link", "it is an input"),
        ("--test t.txt --preprocess --export t.txt", "it is an input"),
        ("--preprocess --export m.json --output ./m.json", "the same file"),
        ("--output nowhere/m.json", "no folder nowhere"),
        ("--output .", "not a regular file"),
        ("--gamma -1", "--gamma takes numbers"),
        ("--gamma nan", "--gamma takes numbers"),
        ("--share 0.4", "need --preprocess"),
        ("--preprocess --share 40", "between 0 and 1"),
        ("--protected x", "No row has 'x' in sex of t.csv"),
        ("--protected m", "outside the group"),
        ("--feature grade", "already in use"),
        ("--feature c", "has no column 'c'"),
        ("--folds q", "must name different columns"),
        ("--folds q --test t.csv", "Keep one"),
        ("--group hits", "--group: names appear in responses"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(train, options, message):
    Path("link").symlink_to("t.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in train(f"t.csv {TABLE} {options}", status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        (TABLE, "q,a,b,sex,grade\n1,1,1,f,\n1,2,2,m,1", "line 2: the judgement is empty"),
        (TABLE, "q,a,b,sex,grade\n1,1,1,f,2\n,2,2,m,1", "line 3: the query is empty"),
        (TABLE, "q,a,b,sex,grade\n1,1e999,1,f,2\n1,2,2,m,1", "too large"),
        (TABLE, "q,a,b,sex,grade\n1,,1,f,2\n1,,2,m,1", "column 'a' is empty"),
        (TABLE, "q,a,b,sex,grade\n1,1,1,f,1\n1,2,2,m,1", "nothing to learn"),
        (TABLE, "q,a,b,sex,grade\n1,1,1,f,2\n1,2,2,m,1", "too few to hold any out"),
        (LETOR, "q,a,b\n1,2,3", "name its column of judgements with --label"),
        (LETOR, "1 qid:1 3:1\n\n1 qid:1 1:0,5", "line 3 is not a LETOR judgement"),
        (LETOR, "1 qid:1 3:1 3:0", "line 1 gives a feature twice"),
        (LETOR, "# nothing", "no judgements"),
        (LETOR, "1 " + " ".join(f"{n}:1" for n in range(1001)), "over 1,000 features"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files_are_refused(train, options, text, message):
    Path("bad.txt").write_text(text)
    assert message in train(f"bad.txt {options}", status=2).stderr


def test_a_files_text_cannot_steer_the_terminal(train):
    Path("s.csv").write_text("a,sex,grade\n1,\x1b]0;title\x07,1")
    result = train("s.csv --label grade --feature a --field sex --protected f", status=2)
    assert "title" in result.stderr
    assert "\x1b" not in result.stderr


def test_a_failed_write_leaves_the_old_file():
    def until_the_disk_is_full():
        yield "new"
        raise OSError(28, "No space left on device")

    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(OutputError, match="No space left"):
        write_atomically(Path("t.csv"), until_the_disk_is_full())
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_documented_steps_make_the_example_model(train):
    page = (ROOT / "docs" / "methods" / "deltr.md").read_text(encoding="utf-8")
    generate, use = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(generate, {})
    command = re.search(r"```sh\nesfair train (.*?)```", page, re.DOTALL)[1]
    result = train(command.replace("\\\n", ""))
    made, shipped = (
        json.loads((at / "deltr-model.json").read_text()) for at in (Path(), ROOT / "config")
    )
    assert weights(made) == pytest.approx(weights(shipped), rel=1e-4)
    assert re.search(r"```text\n(.*?)```", page, re.DOTALL)[1] in result.stdout
    exec(use, {})
