"""Every method, as one row. Nothing here imports a method's code or torch."""

from dataclasses import dataclass
from pathlib import Path

from lle.errors import LleError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the weights inside the package; a checkout holds them beside it.
WEIGHTS_FOLDER = _PACKAGE / "weights" if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent / "weights"


@dataclass(frozen=True)
class MethodInfo:
    name: str
    label: str  # in tables
    kind: str  # "ours", "learned" or "classical"
    paper: str
    code: str  # module:class
    parameters: int = 0
    bundled: str | None = None  # the stem of its file in `weights/`

    @property
    def weights(self) -> Path | None:
        return WEIGHTS_FOLDER / f"{self.bundled}.safetensors" if self.bundled else None

    @property
    def is_ready(self) -> bool:
        return self.kind == "classical" or (self.weights is not None and self.weights.is_file())


def _ours(name: str, label: str, about: str, parameters: int, bundled: str) -> MethodInfo:
    return MethodInfo(name, label, "ours", about, "lle.gan.generator:Generator", parameters, bundled)


def _learned(name: str, label: str, paper: str, parameters: int, bundled: bool = True) -> MethodInfo:
    code = f"lle.methods.learned.{name.replace('-', '_')}:{label.replace('-', '')}"
    return MethodInfo(name, label, "learned", paper, code, parameters, name if bundled else None)


def _classical(name: str, label: str, paper: str) -> MethodInfo:
    return MethodInfo(name, label, "classical", paper, f"lle.methods.classical.{name}:{name.capitalize()}")


# In the order of the paper's Table 1, then the plain references, then ours.
_ROWS = (
    _learned("enlightengan", "EnlightenGAN", "Jiang et al. 2021", 8_636_675, bundled=False),
    _learned("gladnet", "GLADNet", "Wang et al. 2018", 931_523),
    _learned("kind", "KinD", "Zhang et al. 2019", 8_016_008, bundled=False),
    _classical("lime", "LIME", "Guo et al. 2017"),
    _learned("mbllen", "MBLLEN", "Lv et al. 2018", 450_171),
    _learned("sci", "SCI", "Ma et al. 2022", 258),
    _classical("mf", "MF", "Fu et al. 2016"),
    _classical("srie", "SIRE", "Fu et al. 2016"),
    _learned("retinexnet", "RetinexNet", "Wei et al. 2018", 444_613),
    _learned("zero-dce", "Zero-DCE", "Guo et al. 2020", 79_416),
    _classical("he", "HE", "histogram equalisation"),
    _classical("clahe", "CLAHE", "Zuiderveld 1994"),
    _classical("msrcr", "MSRCR", "Jobson et al. 1997"),
    _classical("gamma", "Gamma", "gamma 2.2"),
    _ours("supervised", "Ours (Supervised)", "the LSGAN, with pairs", 1_160_778, "supervised"),
    _ours("unsupervised", "Ours (Unsupervised)", "the LSGAN, without pairs", 942_198, "unsupervised"),
    _ours("compact", "Ours (Compact)", "the default LSGAN", 942_198, "compact"),
    _ours("fast", "Ours (Fast)", "its tone curve alone", 451_882, "compact"),
)
METHODS = {row.name: row for row in _ROWS}
ALIASES = {"sire": "srie", "zerodce": "zero-dce", "zero_dce": "zero-dce", "lsgan": "compact"}
DEFAULT_METHOD = "compact"


def method_info(name: str) -> MethodInfo:
    key = ALIASES.get(name.lower(), name.lower())
    if key not in METHODS:
        raise LleError(f"unknown method {name!r}; choose from {', '.join(sorted(METHODS))}")
    return METHODS[key]
