"""The authors' own weights: where they are published, and the user's cache of them. Only `download` fetches."""

import logging
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from lle.base.errors import LleError, reason
from lle.base.files import checksum
from lle.base.guard import Guard
from lle.methods.table import MethodInfo

GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Source:
    repository: str
    path: str
    terms: str
    commit: str | None = None  # on GitHub; without one, the repository is on the Hugging Face hub
    sha256: str | None = None


# fmt: off
SOURCES = {
    "zero-dce": Source("Li-Chongyi/Zero-DCE", "Zero-DCE_code/snapshots/Epoch99.pth",
                       "CC BY-NC 4.0: not for commercial use", "e0f4adc54d0f23348c4a9b84acc08fe8778d5bfd",
                       "a4395acb874f320375d9704997cef874eaaaaa26a1777ceb29a92b70f74c3612"),
    "sci": Source("vis-opt-group/SCI", "weights/medium.pt", "MIT",
                  "9d28a3f1237df248bb765e7fee16f7c4ac7dbeee",
                  "4ff1e7e66e8f18114f790e5085ca4c936f0858e329e7ad1cb65b8aa09a9c6916"),
    "mbllen": Source("Lvfeifan/MBLLEN", "models/LOL_img_lowlight.h5", "Apache-2.0",
                     "69f6dc7ac35e4e1e5d79e74d2738cca033f5d563",
                     "3b7ee0e9970c6dd44cdb54d3533f1a2339e9b5e5ebdd88cd309b8d729e13afe1"),
    "hvi-cidnet": Source("Fediory/HVI-CIDNet-LOLv1-wperc", "model.safetensors",
                         "those on huggingface.co/Fediory/HVI-CIDNet-LOLv1-wperc"),
}
# fmt: on
ON_A_DRIVE = {
    "retinexformer": ("caiyuanhao1998/Retinexformer", "LOL_v1.pth"),
    "enlightengan": ("VITA-Group/EnlightenGAN", "200_net_G_A.pth"),
}
IN_TENSORFLOW = {"retinexnet": "weichen582/RetinexNet", "gladnet": "weichen582/GLADNet", "kind": "zhangyhuaee/KinD"}


def source_of(info: MethodInfo) -> Source:
    if info.name not in SOURCES:
        raise LleError(how_to_get(info))
    return SOURCES[info.name]


def how_to_get(info: MethodInfo) -> str:
    if info.name in SOURCES:
        return f"its authors' weights are not here yet; get them with `lle download {info.name}`"
    if info.name in ON_A_DRIVE:
        repository, name = ON_A_DRIVE[info.name]
        return (
            f"its authors' weights are only on a drive that github.com/{repository} links to; save {name} from there, "
            f"and pass --method {info.name} --weights {name}, or to lle compare --weights {info.name}={name}"
        )
    if info.name in IN_TENSORFLOW:
        where = f"github.com/{IN_TENSORFLOW[info.name]}"
        return (
            f"its authors' weights, on {where}, are for TensorFlow; run their code, and pass --results to lle compare"
        )
    return f"{info.name} needs no download; choose from {', '.join(SOURCES)}"


def downloaded(info: MethodInfo) -> Path | None:
    if info.name not in SOURCES or not (path := _place_of(info)).is_file():
        return None
    if (wanted := SOURCES[info.name].sha256) and checksum(path) != wanted:
        raise LleError(f"{path} is damaged; run `lle download {info.name}` again")
    return path


def download(info: MethodInfo, mirror: str | None = None) -> tuple[Path, str]:
    """The file, and the SHA-256 that it was checked against. `mirror` stands in for the host."""
    source, place = source_of(info), _place_of(info)
    if source.sha256 and place.is_file() and checksum(place) == source.sha256:
        return place, source.sha256
    with tempfile.TemporaryDirectory() as folder:
        try:
            path, sha256 = (_from_github if source.commit else _from_hub)(source, mirror and mirror.rstrip("/"), folder)
        except Exception as error:  # each library has its own for the network
            raise LleError(f"cannot download {source.repository}: {reason(error)}") from error
        Guard().file(place, replace=True).write(path.read_bytes())
    return place, sha256


def _place_of(info: MethodInfo) -> Path:
    cache = Path(os.environ.get("LLE_CACHE") or platformdirs.user_cache_path("lle"))
    return cache / info.name / Path(SOURCES[info.name].path).name


def _from_github(source: Source, mirror: str | None, folder: str) -> tuple[Path, str]:
    import pooch

    pooch.get_logger().setLevel(logging.ERROR)
    url = f"{mirror or GITHUB}/{source.repository}/{source.commit}/{source.path}"
    return Path(pooch.retrieve(url, f"sha256:{source.sha256}", "weights", folder)), str(source.sha256)


def _from_hub(source: Source, mirror: str | None, folder: str) -> tuple[Path, str]:
    """The hub states the hash, so this finds damage on the way, but not a file that its owners have replaced."""
    import huggingface_hub as hub

    facts = hub.get_hf_file_metadata(hub.hf_hub_url(source.repository, source.path, endpoint=mirror), token=False)
    where = {"revision": facts.commit_hash, "endpoint": mirror}
    path = Path(hub.hf_hub_download(source.repository, source.path, local_dir=folder, token=False, **where))  # type: ignore[call-overload]
    if not re.fullmatch("[0-9a-f]{64}", facts.etag or "") or checksum(path) != facts.etag:
        raise LleError("the file does not match the SHA-256 that the hub states")
    return path, str(facts.etag)
