import pytest


@pytest.fixture
def quick(tiny_vgg, here):
    return ["--batch-size", "2", "--crop", "32", "--features", tiny_vgg, "--device", "cpu", "-o", "run"]


@pytest.fixture
def folders(pairs):
    return ["--dark", pairs / "low", "--bright", pairs / "high"]
