"""Every method, as one row. Nothing here imports a method's code or torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lle.base.errors import LleError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the weights inside the package; a checkout holds them beside it.
WEIGHTS_FOLDER = _PACKAGE / "weights" if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent / "weights"


@dataclass(frozen=True)
class MethodInfo:
    name: str
    label: str  # in tables
    kind: Literal["ours", "learned", "hosted", "classical"]  # hosted: learned, and spandrel has its code
    paper: str
    code: str  # its `Method`, as module:class; or spandrel's name for it
    recipes: str | None = None  # its `Recipes`, as module:name
    parameters: int = 0
    bundled: str | None = None  # the stem of its file in `weights/`

    @property
    def weights(self) -> Path | None:
        return WEIGHTS_FOLDER / f"{self.bundled}.safetensors" if self.bundled else None


# In the order of the paper's Table 1, then newer rivals and the plain references, then ours.
_ROWS = (
    MethodInfo(
        "enlightengan",
        "EnlightenGAN",
        "learned",
        "Jiang et al. 2021",
        "lle.methods.learned.enlightengan:EnlightenGAN",
        "lle.training.recipes.enlightengan:RECIPES",
        parameters=8_636_675,
        bundled="enlightengan",
    ),
    MethodInfo(
        "gladnet",
        "GLADNet",
        "learned",
        "Wang et al. 2018",
        "lle.methods.learned.gladnet:GLADNet",
        "lle.training.recipes.gladnet:RECIPES",
        parameters=931_523,
        bundled="gladnet",
    ),
    MethodInfo(
        "kind",
        "KinD",
        "learned",
        "Zhang et al. 2019",
        "lle.methods.learned.kind:KinD",
        "lle.training.recipes.kind:RECIPES",
        parameters=8_016_008,
        bundled="kind",
    ),
    MethodInfo("lime", "LIME", "classical", "Guo et al. 2017", "lle.methods.classical.lime:Lime"),
    MethodInfo(
        "mbllen",
        "MBLLEN",
        "learned",
        "Lv et al. 2018",
        "lle.methods.learned.mbllen:MBLLEN",
        "lle.training.recipes.mbllen:RECIPES",
        parameters=450_171,
        bundled="mbllen",
    ),
    MethodInfo(
        "sci",
        "SCI",
        "learned",
        "Ma et al. 2022",
        "lle.methods.learned.sci:SCI",
        "lle.training.recipes.sci:RECIPES",
        parameters=258,
        bundled="sci",
    ),
    MethodInfo("mf", "MF", "classical", "Fu et al. 2016", "lle.methods.classical.mf:Mf"),
    MethodInfo("srie", "SIRE", "classical", "Fu et al. 2016", "lle.methods.classical.srie:Srie"),
    MethodInfo(
        "retinexnet",
        "RetinexNet",
        "learned",
        "Wei et al. 2018",
        "lle.methods.learned.retinexnet:RetinexNet",
        "lle.training.recipes.retinexnet:RECIPES",
        parameters=444_613,
        bundled="retinexnet",
    ),
    MethodInfo(
        "zero-dce",
        "Zero-DCE",
        "learned",
        "Guo et al. 2020",
        "lle.methods.learned.zero_dce:ZeroDCE",
        "lle.training.recipes.zero_dce:RECIPES",
        parameters=79_416,
        bundled="zero-dce",
    ),
    MethodInfo("retinexformer", "Retinexformer", "hosted", "Cai et al. 2023", "RetinexFormer"),
    MethodInfo("hvi-cidnet", "HVI-CIDNet", "hosted", "Yan et al. 2025", "HVICIDNet"),
    MethodInfo("he", "HE", "classical", "histogram equalisation", "lle.methods.classical.he:He"),
    MethodInfo("clahe", "CLAHE", "classical", "Zuiderveld 1994", "lle.methods.classical.clahe:Clahe"),
    MethodInfo("msrcr", "MSRCR", "classical", "Jobson et al. 1997", "lle.methods.classical.msrcr:Msrcr"),
    MethodInfo("gamma", "Gamma", "classical", "gamma 2.2", "lle.methods.classical.gamma:Gamma"),
    MethodInfo(
        "supervised",
        "Ours (Supervised)",
        "ours",
        "the LSGAN, with pairs",
        "lle.methods.lsgan.generator:Generator",
        "lle.training.recipes.lsgan:IN_THE_PAPERS_SHAPE",
        parameters=1_801_134,
        bundled="supervised",
    ),
    MethodInfo(
        "unsupervised",
        "Ours (Unsupervised)",
        "ours",
        "the LSGAN, without pairs",
        "lle.methods.lsgan.generator:Generator",
        "lle.training.recipes.lsgan:WITHOUT_PAIRS",
        parameters=453_355,
        bundled="unsupervised",
    ),
    MethodInfo(
        "compact",
        "Ours (Compact)",
        "ours",
        "the default LSGAN",
        "lle.methods.lsgan.generator:Generator",
        "lle.training.recipes.lsgan:RECIPES",
        parameters=453_355,
        bundled="compact",
    ),
    MethodInfo(
        "fast",
        "Ours (Fast)",
        "ours",
        "its tone path alone",
        "lle.methods.lsgan.tone_alone:ToneAlone",
        "lle.training.recipes.lsgan:RECIPES",
        parameters=293_691,
        bundled="compact",
    ),
)
METHODS = {row.name: row for row in _ROWS}
ALIASES = {"sire": "srie", "zerodce": "zero-dce", "zero_dce": "zero-dce", "cidnet": "hvi-cidnet", "lsgan": "compact"}
DEFAULT_METHOD = "compact"


def is_method(name: str) -> bool:
    return name.lower() in METHODS.keys() | ALIASES.keys()


def method_info(name: str) -> MethodInfo:
    key = ALIASES.get(name.lower(), name.lower())
    if key not in METHODS:
        raise LleError(f"unknown method {name!r}; choose from {', '.join(sorted(METHODS))}")
    return METHODS[key]
