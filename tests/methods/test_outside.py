"""The user's own methods, those of spandrel, and the authors' weights from a server that the test sets up."""

import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import gap, load, names_in, save
from onnx import TensorProto, helper, numpy_helper
from onnx import save as save_onnx
from safetensors.torch import save_file
from scenes import dark_photo

import lle as api
from lle import Enhancer, LleError
from lle.methods import downloads
from lle.methods.table import METHODS

DARK = dark_photo()[100:145, 200:267].copy()
OWN = """
import torch
from beside import GAIN

def network():
    layer = torch.nn.Conv2d(3, 3, 1, bias=False)
    layer.weight.data = GAIN * torch.eye(3)[..., None, None]
    return torch.nn.Sequential(layer, torch.nn.Dropout())

def function():
    return lambda rgb: rgb * GAIN

def levels():
    return lambda rgb: rgb * 2550

def halved():
    return lambda rgb: rgb[::2]

def broken():
    raise SystemExit("no such file")
"""


@pytest.fixture
def own(here):
    save("low/a.png", DARK)
    save("high/a.png", DARK * 4)
    Path("own.py").write_text(OWN)
    Path("beside.py").write_text("GAIN = 3")
    picture = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 3, "h", "w"]) for name in "xy"]
    weight = numpy_helper.from_array(3 * np.eye(3, dtype=np.float32)[..., None, None], "weight")
    nodes = [
        helper.make_node("Conv", ["x", "weight"], ["lifted"]),
        helper.make_node("SpaceToDepth", ["lifted"], ["cells"], blocksize=8),
        helper.make_node("DepthToSpace", ["cells"], ["y"], blocksize=8),
    ]
    graph = helper.make_graph(nodes, "own", picture[:1], picture[1:], [weight])
    save_onnx(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]), "own.onnx")


@pytest.mark.parametrize(
    "options", [("-m", "mine=own.py:network"), ("-m", "mine=own.py:function"), ("--weights", "mine=own.onnx")]
)
def test_ones_own_method_enhances_and_is_counted(lle, own, options):
    assert "with mine on" in lle("enhance", "low", "-o", "out", *options).out
    assert gap(load("out/a.png"), DARK * 3) == 0
    lle("compare", "low", "--label", "high", "-o", "report", "-m", "gamma", "--metric", "psnr", *options)
    row = pd.read_csv("report/quality.csv", index_col=0).loc["mine"]
    assert row["PSNR"] == pytest.approx(10 * np.log10(255**2 / np.mean(DARK.astype(float) ** 2))) and row["Seconds"] > 0
    expected = [np.nan] * 2 if "function" in options[1] else [9, 9 * 256**2 / 1e9]
    assert [row["Parameters"], row["GMACs"]] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-m", "own.py:levels"], "from 0 to 1"),
        (["-m", "own.py:halved"], "input's shape"),
        (["-m", "own.py:broken"], "no such file"),
        (["-m", "own.py:absent"], "absent"),
        (["-m", "own.py:function", "--shadows", "1"], "does not take --shadows"),
        (["--weights", "low/a.png.onnx"], "a.png.onnx"),
    ],
)
def test_its_faults_get_one_line(lle, own, options, cause):
    (line,) = lle("enhance", "low", "-o", "out", *options, code=1).err.splitlines()
    assert cause in line


def test_two_projects_may_each_have_a_module_of_one_name(own):
    for folder, gain in (("first", 2), ("second", 4)):
        Path(folder).mkdir()
        Path(folder, "own.py").write_text(OWN)
        Path(folder, "beside.py").write_text(f"GAIN = {gain}")
    enhancers = [Enhancer(f"{folder}/own.py:function") for folder in ("first", "second")]
    assert gap(enhancers[0](DARK), DARK * 2) == gap(enhancers[1](DARK), DARK * 4) == 0


def test_no_other_file_is_run(lle, own):
    Path("trap.py").write_text("open('ran', 'w')")
    for options in (["--weights", "a=trap.py:f"], ["--weights", "a=trap.py"], ["-m", "a=trap.py"], ["-m", "trap.py"]):
        lle("enhance", "low", "-o", "out", *options, code=1)
        lle("compare", "low", "-o", "report", "-m", "gamma", "--metric", "sd", *options, code=1)
    assert not Path("ran").exists()


def test_the_api_takes_callables_and_gives_tables(own):
    module = torch.nn.Conv2d(3, 3, 1).train()
    methods = {"exact": lambda rgb: 4 * rgb, "module": module, "graph": "own.onnx", "HE": "he"}
    tables = api.compare("low", "high", methods, metrics=["psnr"], ours="exact")
    assert list(tables) == ["quality", "per_image"] and module.training and module.weight.requires_grad
    assert list(tables["quality"].index) == ["Input", "module", "graph", "HE", "exact (ours)"]
    assert tables["quality"]["PSNR"]["exact (ours)"] == np.inf and not Path("report").exists()
    both = api.compare({"A": "low", "B": "high"}, {"A": "high"}, ["gamma", np.sqrt], tables=["quality"])["quality"]
    assert "A PSNR" in both and "B PSNR" not in both and list(both.index) == ["Input", "Gamma", "sqrt"]
    with pytest.raises(LleError, match="ZeroDivisionError"):
        api.compare("low", methods={"bad": lambda rgb: 1 / 0}, metrics=["sd"])


@pytest.mark.parametrize("name", ["retinexformer", "hvi-cidnet"])
def test_spandrel_s_networks_run_from_their_authors_kind_of_file(here, refused, name):
    from spandrel.architectures.HVICIDNet import HVICIDNet
    from spandrel.architectures.RetinexFormer import RetinexFormer

    torch.manual_seed(0)
    if name == "retinexformer":
        network, path = RetinexFormer(n_feat=40, stage=1, num_blocks=[1, 2, 2]), "LOL_v1.pth"
        torch.save({"params": network.state_dict()}, path)
    else:
        network, path = HVICIDNet(), "model.safetensors"
        save_file(network.state_dict(), path)
        network.trans.gated = True
    enhance, dark = Enhancer(name, path, device="cpu"), DARK[:40, :64] * 3
    with torch.no_grad():
        expected = network.eval()(torch.tensor(dark).permute(2, 0, 1)[None] / 255)[0].permute(1, 2, 0).clamp(0, 1)
    assert gap(enhance(dark), expected.numpy() * 255) < 0.6 and enhance(DARK).shape == DARK.shape
    assert enhance.runner.parameters == pytest.approx({"retinexformer": 1.61e6, "hvi-cidnet": 1.97e6}[name], rel=0.01)
    other = {"retinexformer": "hvi-cidnet", "hvi-cidnet": "retinexformer"}[name]
    assert "not of" in refused("enhance", save("a.png", DARK), "-o", "b.png", "-m", other, "--weights", path)
    assert "only runs" in refused("train", "--method", name, "--dark", ".", "-o", "run")


@pytest.fixture
def server(here, monkeypatch):
    """It answers every path with `content`, as GitHub and the hub would."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            served.paths.append(self.path)
            self.send_response(200)
            for name, value in {
                "Content-Length": len(served.content),
                "ETag": f'"{served.hash}"',
                "X-Repo-Commit": "a" * 40,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(served.content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.content, served.paths = METHODS["sci"].weights.read_bytes(), []
        served.hash, served.url = hashlib.sha256(served.content).hexdigest(), f"http://127.0.0.1:{served.server_port}"
        monkeypatch.setenv("LLE_CACHE", "cache")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(downloads, "GITHUB", served.url)
        monkeypatch.setitem(downloads.SOURCES, "sci", replace(downloads.SOURCES["sci"], sha256=served.hash))
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def test_compare_prefers_what_was_downloaded_and_fetches_nothing_itself(lle, server):
    command = ["compare", save("a.png", DARK), "-o", "report", "--metric", "sd", "-m"]
    assert "SCI*" in lle(*command, "sci").out and "lle download sci" in lle(*command, "sci:authors", code=1).err
    assert not server.paths
    assert "MIT" in lle("download", "sci").out
    assert server.paths == ["/vis-opt-group/SCI/9d28a3f1237df248bb765e7fee16f7c4ac7dbeee/weights/medium.pt"]
    assert "authors' own weights: SCI" in lle(*command, "sci,sci:retrained").out
    notes = pd.read_csv("report/quality.csv", index_col=0)["Note"]
    assert notes.dropna().to_dict() == {"SCI": "the authors' weights", "SCI (retrained)": "retrained"}
    Path("cache/sci/medium.pt").write_bytes(b"x")
    assert "is damaged" in lle(*command, "sci", code=1).err


@pytest.mark.parametrize("name", ["sci", "hvi-cidnet"])
def test_the_hash_is_checked(lle, refused, server, name):
    whole, server.content = server.content, server.content[::-1]
    assert "cannot download" in lle("download", name, "--mirror", server.url, code=1).err and not names_in(".")
    server.content = whole
    assert server.hash in lle("download", name, "--mirror", server.url).out
    assert [Path(path).read_bytes() for path in names_in(".")] == [whole]


def test_weights_on_a_drive_are_pointed_to(refused):
    assert "--weights LOL_v1.pth" in refused("download", "retinexformer")
    assert "needs no download" in refused("download", "lime")


def test_the_pinned_hashes_are_those_of_the_authors_files(shared):
    found = {hashlib.sha256(path.read_bytes()).hexdigest() for path in (shared / "official_checkpoints").iterdir()}
    assert {source.sha256 for source in downloads.SOURCES.values() if source.commit} < found
