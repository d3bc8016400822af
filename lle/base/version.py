"""The one place of the version. Asking the installed metadata would take 40 ms of every start."""

__version__ = "0.2.0"
