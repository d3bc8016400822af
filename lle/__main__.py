"""`python -m lle`, which is how `torchrun` starts it."""

from lle.cli import main

main()
