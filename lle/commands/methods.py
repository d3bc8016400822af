"""`lle methods`."""

from lle.commands.display import show_table


def methods() -> None:
    """List the enhancement methods."""
    from lle.methods.downloads import ON_A_DRIVE, SOURCES, downloaded
    from lle.methods.table import METHODS, MethodInfo

    def weights(info: MethodInfo) -> str:
        if info.kind in ("classical", "ours"):
            return "bundled" if info.weights else "none needed"
        ways = ["bundled, retrained"] * (info.kind == "learned")
        ways += ["the authors', downloaded" if downloaded(info) else "lle download"] if info.name in SOURCES else []
        return "; ".join(ways + ["the authors' drive"] * (info.name in ON_A_DRIVE))

    kinds = ("ours", "learned", "hosted", "classical")
    rows = sorted(METHODS.values(), key=lambda info: (kinds.index(info.kind), info.name))
    show_table(
        ["Method", "Kind", "Paper", "Weights", "Parameters"],
        ([i.name, i.kind, i.paper, weights(i), f"{i.parameters:,}" if i.parameters else ""] for i in rows),
        text=4,
    )
