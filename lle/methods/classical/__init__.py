"""Methods without a network. They never import torch."""
