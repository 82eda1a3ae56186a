"""Encodings, folders, ids, limits and plug-ins: what holds for every format."""

import codecs
import gzip
import json
import re
import subprocess
import sys

import pytest

from stepfinder.errors import ConfigError, LogError
from stepfinder.formats import format_names, limits, read, read_each, records, registry
from tests.formats.helpers import (
    FIXTURES,
    assistant,
    each,
    labelled,
    lines,
    refusal,
    run,
    runs,
    user,
)

SAMPLES = {
    "json": json.dumps(labelled(), indent=1, ensure_ascii=False),
    "json lines": lines(user("a"), assistant("b")),
    "csv": 'agent,content\nA,"café\nnoir"\n',
    "console": (FIXTURES / "ag2-group-console.txt").read_text(),
}
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "big-endian without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "colours": lambda text: re.sub(r"[a-z]+", "\x1b[1;32m\\g<0>\x1b[0m", text),
    "blank lines": lambda text: f"\n\n{text}\n \n",
    "title": lambda text: f"Log of Monday\n\n{text}",
}


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_people_save_it(sample, saved):
    assert run(SAVED[saved](SAMPLES[sample])) == run(SAMPLES[sample])


def test_colours_inside_json_strings_are_removed():
    assert run([assistant("\x1b[31mred\x1b[0m", name="\x1b[1mA\x1b[0m")]) == run(
        [assistant("red", name="A")]
    )


def test_a_byte_that_is_not_utf_8_costs_no_other_letter_and_is_reported():
    log = run("agent,text\nA,é日\nB,".encode() + "€é\n".encode("cp1252"))
    assert [step.content for step in log.steps] == ["é日", "€é"]
    assert "Windows-1252" in log.warnings[0]
    assert run("agent,text\nA,é\n".encode("utf-8-sig")).warnings == ()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b" \n", "the file is empty"),
        ("[]", "no messages or spans"),
        ({"loss": 0.3}, "its keys: loss"),
        (
            "Dear diary: nothing happened today.",
            "not recognised",
        ),
        (b"PK\x03\x04\0\0xl/workbook.xml", "Excel workbook"),
        (b"PK\x03\x04\0\0", "this is a zip archive."),
        ("[{'role': 'user', 'content': 'cut", "printed Python, and it is cut off"),
        (str([user("x" * 2**22)]), "printed Python, and it is over the limit of 4 MB"),
        (b"\n\x05\0\0\x12", "binary data"),
        (gzip.compress(b"[]" * 99)[:-9], "gzip data is damaged"),
        ('{"messages": [\n{"role": "user" "content": "x"}]}', "line 2: the JSON text is damaged"),
        ('{"n": ' + "1" * 5000 + "}", "thousands of digits"),
        ({"format_version": 1, "labels": []}, "labels file"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_is_not_a_log_gets_its_cause(content, words):
    assert words in refusal(content)


def test_a_format_can_be_forced():
    assert (
        run({"history": [user("a", name="A"), user("b", name="A")]}, format="who-and-when")
        .steps[0]
        .kind
        == "agent"
    )
    assert "Leave out --format" in refusal([user("a")], format="spans")
    with pytest.raises(ConfigError, match="Choose from: who-and-when"):
        each("[]", format="yaml")


@pytest.mark.parametrize("window", [1, 7, 64])
def test_the_size_of_the_window_does_not_matter(window, monkeypatch):
    text = json.dumps(
        [labelled(question="é😀" * n, reward=0.125) for n in range(9)], ensure_ascii=False, indent=1
    )
    expected = runs(text)
    monkeypatch.setattr(records.documents, "_WINDOW", window)
    assert runs(text) == expected


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


LOG = json.dumps(labelled())


def test_a_folder_is_read_in_natural_order(tmp_path):
    logs = ["10.json", "2.json", "a/v1.2.json", "b.json", "b.txt", "readme-task.json"]
    others = [
        ".hidden.json",
        ".git/config",
        "README.md",
        "LICENSE",
        "notes.md",
        "report.html",
        "x.png",
    ]
    write(tmp_path, dict.fromkeys(logs, LOG) | dict.fromkeys(others, "words"))
    write(
        tmp_path,
        {
            "c.jsonl.gz": gzip.compress(f"{LOG}\n{LOG}".encode()),
            "d.md": SAMPLES["console"],
            "labels.json": '{"format_version": 1, "labels": []}',
        },
    )
    (tmp_path / "a/loop").symlink_to(tmp_path)
    found = read(tmp_path)
    assert [log.id for log in found] == [
        "2",
        "10",
        "a/v1.2",
        "b.json",
        "b.txt",
        "c#0",
        "c#1",
        "d",
        "readme-task",
    ]
    assert found[0].source == str(tmp_path / "2.json")


def test_one_error_lists_every_bad_file(tmp_path):
    write(tmp_path, {"bad.json": "{", "good.json": LOG, "worse.log": "words"})
    (tmp_path / "gone.json").symlink_to(tmp_path / "nowhere")
    with pytest.raises(LogError, match=r"(?s)3 logs .*bad\.json.*gone\.json.*worse\.log"):
        read(tmp_path)
    assert [isinstance(item, LogError) for item in read_each([tmp_path])] == [
        True,
        True,
        False,
        True,
    ]


def test_missing_and_empty_sources(tmp_path):
    for source, words in (
        (tmp_path / "no.json", "no such file"),
        (tmp_path, "no log files"),
        ("", "not a path"),
    ):
        with pytest.raises(LogError, match=words):
            read(source)


def test_ids_stay_distinct_across_sources(tmp_path, monkeypatch):
    write(tmp_path, dict.fromkeys(["x/1.json", "x/2.json", "y/1.json"], LOG))
    monkeypatch.chdir(tmp_path)
    assert [log.id for log in read_each(["x", "y/1.json"])] == ["x/1", "2", "y/1"]
    assert len({log.id for log in read_each(["x/1.json", "x/1.json"])}) == 2


def test_runs_are_parsed_as_they_are_asked_for(tmp_path, monkeypatch):
    write(tmp_path, {"runs.jsonl": f"{LOG}\n" * 1000})
    parsed = []
    decode = records.lines.decode
    monkeypatch.setattr(records.lines, "decode", lambda *given: parsed.append(1) or decode(*given))
    assert next(read_each([tmp_path])).id == "runs#0"
    assert len(parsed) < 100


def test_the_size_limit_holds_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    assert "over the limit of 1 MB once unpacked" in refusal(gzip.compress(b" " * 2**21))
    assert "over the limit of 1 MB." in refusal(b" " * 2**21)
    write(tmp_path, {"big.json": b" " * 2**21})
    with pytest.raises(LogError, match="over the limit"):
        read(tmp_path)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: labelled(history=[user("x")] * n),
        lambda n: [assistant("x")] * n,
        lambda n: "agent,content\n" + "A,x\n" * n,
        lambda n: "---------- A ----------\nx\n" * n,
    ],
)
def test_the_step_limit(make, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 50)
    assert len(run(make(50))) == 50
    assert "over the limit of 50 steps" in refusal(make(51))


def test_ten_thousand_steps_are_within_the_limit():
    assert len(run([assistant("x")] * 10_000)) == 10_000


def test_the_depth_limit():
    def nested(depth):
        return f'{{"messages": [{json.dumps(assistant("x"))}], "x": {"[" * depth}{"]" * depth}}}'

    assert len(run(nested(limits.MAX_DEPTH - 1))) == 1
    assert "200 levels" in refusal(nested(limits.MAX_DEPTH))
    assert "200 levels" in refusal(nested(100_000))


@pytest.mark.parametrize("good", [lines(user("a")), json.dumps(user("a"), indent=1) + "\n"])
def test_a_file_that_is_mostly_damage_is_given_up(good):
    assert "reading stopped here" in refusal(good + "{x\n" * 5000)


PLUGIN = """
from stepfinder.trajectory import Step, Trajectory

def detect(log):
    return log.head.startswith("RADIO")

def read(log):
    yield Trajectory("", tuple(Step(*line.split(">")) for line in log.text.splitlines()[1:]))
"""


def test_a_plug_in_adds_a_format(tmp_path, monkeypatch, request):
    write(
        tmp_path,
        {
            "radio_reader.py": PLUGIN,
            "radio-1.dist-info/METADATA": "Name: radio\nVersion: 1\n",
            "radio-1.dist-info/entry_points.txt": (
                "[stepfinder.readers]\nbroken = no_such_module\nradio = radio_reader\n"
            ),
        },
    )
    monkeypatch.syspath_prepend(tmp_path)
    registry._plugins.cache_clear()
    request.addfinalizer(registry._plugins.cache_clear)
    log = run("RADIO\ntower>Land.\n")
    assert (log.id, log.format, log.steps[0].agent) == ("stdin", "radio", "tower")
    assert "'broken'" in log.warnings[0]
    assert "radio" in format_names()
    assert "the reader failed" in refusal("RADIO\nno speaker\n")


def test_reading_imports_nothing_heavy():
    code = "import sys, stepfinder.formats\n"
    code += "print({'numpy', 'pyarrow', 'importlib.metadata'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    "log",
    [
        labelled(),
        [{"name": "Counter", "content": "There are 21."}],
        {"task_id": 1, "reward": 0, "traj": [user("Count."), assistant("21.")]},
    ],
    ids=["who-and-when", "list", "tau"],
)
def test_a_plain_log_loads_no_other_reader(log, tmp_path):
    write(tmp_path, {"log.json": json.dumps(log)})
    code = "import sys, stepfinder.formats as f; f.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert "formats.reading" in loaded
    assert re.findall(r"formats\.(?:spans|consoles|agents\.(?!folders))\S*", loaded) == []
