"""`lle methods`."""

from lle.commands.display import show_table


def methods() -> None:
    """List the enhancement methods."""
    from lle.methods.table import METHODS, MethodInfo

    def weights(info: MethodInfo) -> str:
        if info.kind == "classical":
            return "none needed"
        if not info.is_ready:
            return "train your own"
        return "bundled" if info.kind == "ours" else "bundled, retrained"

    rows = sorted(METHODS.values(), key=lambda info: (("ours", "learned", "classical").index(info.kind), info.name))
    show_table(
        ["Method", "Kind", "Paper", "Weights", "Parameters"],
        ([i.name, i.kind, i.paper, weights(i), f"{i.parameters:,}" if i.parameters else ""] for i in rows),
        text=4,
    )
