import random
from pathlib import Path

import pytest

from esfair.policy.loader import ConfigError

TOO_DEEP = "the nesting is over 20 levels deep, or an alias is inside its own anchor"
GENERAL_FIX = "check the indentation, quotes and brackets, and the space after each colon"
STAR = 'quote a pattern that starts with *, like "*-logs"; an alias needs its &anchor'
VARIABLE = 'inside [...] or {...} a variable needs quotes, like "${NAME}"'


def test_all_mistakes_come_at_once_in_line_order(mistakes):
    text = """\
policies:
  jobs:
    mode: quiet
    k: 5
    groups:
      women:
        values:
          - f
          - {a: b}
    k: 6
    rescorer:
      type: fair
      shares: {women: 0.4}
      alpha: ${ALPHA}
upstrem: http://a
"""
    assert mistakes(text) == [
        "p.yml:3: policies.jobs.mode: got 'quiet', expected enforce or shadow",
        "p.yml:6: policies.jobs.groups.women.field: is missing; "
        "add the field to read, like field: gender",
        "p.yml:9: policies.jobs.groups.women.values[1]: got a mapping, expected text",
        "p.yml:10: policies.jobs.k: is on line 4 and again on line 10; keep one",
        "p.yml:14: policies.jobs.rescorer.alpha: the environment has no ALPHA; set it",
        "p.yml:15: upstrem: unknown key; did you mean 'upstream'?",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: the file is empty; it needs upstream and policies"),
        ("---\n# to do\n", "1: the file is empty; it needs upstream and policies"),
        ("- a", "1: got a list, expected keys with values, written key: value"),
        ("a: 1\n---\nb: 2", "3: a second YAML document starts here; remove the --- above it"),
        ("a:\n\tb: 1", "2: not valid YAML: YAML takes no tabs here; use spaces"),
        ("a: 1\nb: [*-logs]", f"2: not valid YAML: {STAR}"),
        ("a:\xa01\n\nb: 2", "1: not valid YAML: replace the no-break spaces"),
        ("a: *", f"1: not valid YAML: {STAR}"),
        ("a: [${A}]", f"1: not valid YAML: {VARIABLE}"),
        ("a: {\n  b: ${A}}", f"2: not valid YAML: {VARIABLE}"),
        ("a: [::1]:80", '1: not valid YAML: an IPv6 address needs quotes, like "[::1]:9201"'),
        ("a: &x 1\nb: &x 2", "2: not valid YAML: this &anchor is already in use; rename it"),
        (
            'a: "C:\\certs"',
            "1: not valid YAML: double the backslash, or put the value in single quotes",
        ),
        (
            "a: 1\nb: 'x\nc: 2\n",
            "2: not valid YAML (while scanning a quoted scalar, found unexpected end of stream): "
            + GENERAL_FIX,
        ),
        ('a: "\\UFFFFFFFF"', "1: not valid YAML: a number in an escape or directive is too large"),
        ("a: 1\nb: é".encode("latin-1"), "2: the file is not UTF-8; save it as UTF-8"),
        (
            "# ééé\n\x1b".encode(),
            "2: YAML does not allow the character U+001B; remove it, and save the file as UTF-8",
        ),
        ("[" * 5000, f"1: {TOO_DEEP}"),
        ("a: &a [*a]", f"1: {TOO_DEEP}"),
        ("&a {<<: *a}", f"1: {TOO_DEEP}"),
        ("#" * 262_145, "1: the file is over 256 KiB; check that it is the policy file"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_unreadable_files(mistakes, text, message):
    assert mistakes(text) == [f"p.yml:{message}"]


@pytest.mark.parametrize("form", ["[{}]", "{{<<: [{}]}}"])
def test_alias_bombs_are_refused(mistakes, form):
    levels = [f"&l{n + 1} " + form.format(", ".join([f"*l{n}"] * 12)) for n in range(12)]
    assert mistakes(f"a: [&l0 {{k: v}}, {', '.join(levels)}]") == [
        "p.yml:1: with its aliases written out the file is too large; repeat less"
    ]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("k", "!ENV K", ".k: YAML tags are not supported; remove the !tag, or quote it"),
        (
            "<<",
            "a",
            ".<<: only mappings can be merged; write <<: *name, for a mapping marked &name",
        ),
        ("[k]", "1", ": a key must be plain text; quote it, or remove the extra brackets"),
        ("indices", '"\\ud800"', ".indices: the text is not valid Unicode; write it in UTF-8"),
        ("k:5", "", ".k:5: unknown key; put a space after the colon"),
    ],
)
def test_yaml_that_has_no_meaning_here(mistakes, policy_file, key, value, message):
    assert mistakes(policy_file(**{key: value})) == [f"p.yml:6: policies.jobs{message}"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows(parse, policy_file, encoding):
    text = policy_file(indices="métiers")
    assert parse(text.replace("\n", "\r\n").encode(encoding)) == parse(text)


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later(parse, policy_file):
    text = policy_file(k=5, window=50).replace("jobs:", "jobs: &jobs")
    text += "  interns:\n    k: 7\n    <<: [{window: 60}, *jobs]\n"
    jobs, interns = parse(text).policies.values()
    assert (interns.indices, interns.k, interns.window) == (("interns",), 7, 60)
    assert interns.groups == jobs.groups


def test_variables_are_text_and_never_yaml(parse, policy_file):
    groups = "{women: {field: '${A}.${A}', values: ['${B}', '$${A}', $5]}}"
    text = policy_file(groups=groups, k="${K}")
    policy = parse(text, A="a", B="x], k: ${A}\n", K="7").policies["jobs"]
    assert (policy.k, policy.fields) == (7, ("a.a",))
    assert policy.groups["women"].values == ("x], k: ${A}\n", "${A}", "$5")


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        ({"k": "${A}"}, "secret", "6: k: got the value of ${A}, expected a whole number"),
        (
            {"indices": "${A}"},
            "a,_secret",
            "6: indices: got the value of ${A}, expected an index name that does not start "
            "with _, - or +",
        ),
        (
            {"rescorer": "{type: fair, shares: {women: 0.4}, alpha: '${A}'}"},
            "secret, expected too",
            "5: rescorer.alpha: got the value of ${A}, "
            "expected a number above 0 and below 1, such as 0.1",
        ),
        (
            {"attention": "[1, '${A}']"},
            "7.50",
            "6: attention: attention rises from 1 to ${A} at position 2: "
            "make each weight no larger than the one before it",
        ),
        ({"k": "${B}${C}"}, "", "6: k: the environment has no B and no C; set it"),
        (
            {"k": "${A:-5}"},
            "1",
            "6: k: write a variable as ${NAME}, with no default, or write $${ for a literal ${",
        ),
    ],
)
def test_messages_name_a_variable_and_not_its_value(mistakes, policy_file, keys, value, message):
    expected = "p.yml:" + message.replace(": ", ": policies.jobs.", 1)
    assert mistakes(policy_file(**keys), A=value) == [expected]


def test_a_damaged_file_raises_only_config_errors(parse):
    folder = Path(__file__).parents[2] / "config"
    examples = [(folder / f"{name}.yml").read_text() for name in ("exposure", "shadow", "secured")]
    words = [b"[]", b"{}", b"[[1]]", b"{a: b}", b"null", b"-1", b"1e999", b"''", b"${A}", b"all:"]
    words += [b"&a", b"*a", b"<<:", b"!x", b"\t", b"\xff", b"\n", b"?", b"- ", b"'", b"name:", b""]
    generator = random.Random(0)
    loaded = 0
    for _ in range(600):
        lines = [line.partition("#")[0].rstrip() for line in generator.choice(examples).split("\n")]
        pieces = "\n".join(lines).replace("\n", " \n").encode().split(b" ")
        filled = [position for position, piece in enumerate(pieces) if piece.strip()]
        for position in generator.sample(filled, generator.randint(1, 2)):
            pieces[position] = generator.choice(generator.choice([words, pieces]))
        try:
            config = parse(b" ".join(pieces), CLUSTER_URL="https://a", A="1")
        except ConfigError as error:
            report = str(error)
        else:
            loaded += all(policy.revision and policy.weights for policy in config.policies.values())
            continue
        assert all(line.startswith("p.yml:") for line in report.split("\n"))
        assert "another value" not in report
    assert 0 < loaded < 300
