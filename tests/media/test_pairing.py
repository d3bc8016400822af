import csv
import io
from pathlib import Path

import numpy as np
import pytest
from helpers import save
from hypothesis import given
from hypothesis import strategies as st

from lle import LleError
from lle.evaluation.scoring import find_subjects


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def labels_of(source="low", label="high", **more):
    return {
        each.name: each.label.relative_to(label).as_posix()
        for each in find_subjects(Path(source), label=Path(label), **more).subjects
    }


@pytest.mark.parametrize(
    ("pairs", "rule"),
    [
        ({"a.png": "A.JPG", "x/b.png": "x/b.png"}, "by name"),
        ({"low00690.png": "normal00690.png", "low00691.png": "normal00691.png"}, "LOL-v2"),
        ({"11/1.JPG": "11.JPG", "11/2.JPG": "11.JPG", "2/1.JPG": "2.PNG"}, "SICE"),
        (
            {
                "10003_00_0.04s.ARW": "10003_00_10s.ARW",
                "10003_01_0.1s.ARW": "10003_00_10s.ARW",
                "10006_00_0.1s.ARW": "10006_00_30s.ARW",
            },
            "SID's",
        ),
        ({"0001/0001_NOISY_SRGB_010.PNG": "0001/0001_GT_SRGB_010.PNG"}, "SIDD"),
        ({"1_fake_B.png": "1.png", "22_fake_B.png": "22.png"}, "_fake_b"),
        (
            {"low00690_out.png": "normal00690.png", "low00691_out.png": "normal00691.png"},
            "LOL-v2's numbers, less the ending _out",
        ),
    ],
)
def test_published_layouts(here, pairs, rule):
    touch(*(f"low/{name}" for name in pairs), *(f"high/{name}" for name in pairs.values()), "high/1.png")
    assert labels_of() == pairs
    assert rule in find_subjects(Path("low"), label=Path("high")).rules[0]


def test_twins_in_one_folder_are_not_their_own_labels(here):
    touch("data/1/NOISY_SRGB_010.PNG", "data/1/GT_SRGB_010.PNG", "out/1/NOISY_SRGB_010.png")
    assert labels_of("data", "data") == {"1/NOISY_SRGB_010.PNG": "1/GT_SRGB_010.PNG"}
    (subject,) = find_subjects(Path("out"), Path("data"), Path("data")).subjects
    assert (subject.ref.name, subject.label.name) == ("NOISY_SRGB_010.PNG", "GT_SRGB_010.PNG")
    touch("data/2/NOISY_SRGB_010.PNG")
    with pytest.raises(LleError, match="no partner"):
        labels_of("data", "data")


def test_one_scene_of_sice_does_not_get_other_scenes_labels(here):
    touch(*(f"low/{scene}/{n}.JPG" for scene in (1, 2, 11) for n in (1, 2)), *(f"high/{n}.JPG" for n in (1, 2, 11)))
    with pytest.raises(LleError, match="two ways"):
        labels_of("low/11")


@pytest.mark.parametrize("text", ["reference,input\nb.png,a.png", ",low,high\n0,a.png,b.png", "dark,other\na,b"])
def test_headings(here, text):
    touch("low/a.png", "low/b.png", "high/a.png", "high/b.png")
    Path("list.csv").write_text(text)
    assert labels_of(pairs=Path("list.csv")) == {"a.png": "b.png"}


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["low/1_fake_B.png", "high/1.png", "high/1_fake.png"], "two ways"),
        (["low/10003_00_0.1s.png", "high/10003_00_10s.png", "high/10003_00_30s.png"], "more than one partner"),
        (["low/a_1.png", "high/a_2.png"], "no partner"),
        (["low/low1.png", "low/low2.png", "high/normal1.png"], "no partner in high for low/low2.png"),
    ],
)
def test_it_never_guesses(here, names, cause):
    touch(*names)
    with pytest.raises(LleError, match=cause):
        labels_of()


@given(
    st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]), st.booleans(), st.booleans()
)
def test_a_list_as_spreadsheets_save_it(tmp_path_factory, mark, encoding, has_header, has_folders):
    root, pairs = tmp_path_factory.mktemp("list"), {"café, 1.png": "x/b; 2.jpg", "b.png": "c.jpg"}
    touch(*(root / "low" / name for name in [*pairs, "spare.png"]), *(root / "high" / name for name in pairs.values()))
    rows = [[f"low\\{a}", f"high\\{b}".replace("/", "\\")] if has_folders else [a.upper(), b] for a, b in pairs.items()]
    csv.writer(text := io.StringIO(), delimiter=mark).writerows([["Low", "High", ""]] * has_header + rows + [["", ""]])
    (root / "list.csv").write_bytes(text.getvalue().encode(encoding))
    assert labels_of(root / "low", root / "high", pairs=root / "list.csv") == pairs


def test_every_command_pairs_alike_and_says_how(lle, refused, here):
    for number in range(3):
        picture = np.random.default_rng(number).integers(0, 250, (48, 48, 3), np.uint8)
        save(f"low/low{number}.png", picture // 5)
        save(f"high/normal{number}.png", picture)
    Path("list.csv").write_text("label,image\nnormal0,low0\nnormal1,low1\n")
    commands = (
        ["metrics", "low", "--label", "high", "--metric", "psnr"],
        ["match", "low", "high"],
        ["compare", "low", "--label", "high", "-m", "gamma", "--table", "noise", "-o", "report"],
        ["train", "--dark", "low", "--bright", "high", "--method", "retinexnet", "--steps", "2", "--crop", "32", "-o"],
    )
    for command in commands:
        assert "by LOL-v2's numbers" in lle(*command, *["first"] * (command[0] == "train")).out
        assert "by the list list.csv" in lle(*command, *["second"] * (command[0] == "train"), "--pairs", "list.csv").out
    assert "low2.png" in Path("report/index.html").read_text()
    Path("list.csv").write_text("low0.png,none.png\n")
    assert "'none.png', which is not in high" in refused(*commands[0], "--pairs", "list.csv")
