import pytest
import torch
from skimage import data

from lle.methods.lsgan.discriminator import Discriminator
from lle.methods.lsgan.generator import Generator
from lle.methods.lsgan.settings import SHAPES
from lle.training.muon import Muon
from lle.training.plan import Batch
from lle.training.recipes import features, terms
from lle.training.recipes.lsgan.paired import AtTheLabelsLevels
from lle.training.recipes.lsgan.slim import in_tone_of


@pytest.mark.parametrize(("name", "places"), [("vgg16", (0, 5, 10, 17)), ("vgg19", (0, 5, 10, 19))])
def test_features_are_torchvision_s_conv1_1_to_conv4_1(tmp_path, name, places):
    from torchvision.models import vgg

    layers = vgg.make_layers(vgg.cfgs["D" if name == "vgg16" else "E"])
    torch.save({f"features.{key}": tensor for key, tensor in layers.state_dict().items()}, tmp_path / "vgg.pth")
    image = torch.rand(1, 3, 32, 32)
    normal = (image - torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)) / torch.tensor([0.229, 0.224, 0.225]).view(
        3, 1, 1
    )
    found = features.Features(str(tmp_path / "vgg.pth"), ((1, 1), (2, 1), (3, 1), (4, 1)))(image)
    assert all(torch.allclose(tap, layers[: at + 1](normal), atol=1e-4) for tap, at in zip(found, places, strict=True))


def test_losses_by_hand():
    assert terms.relativistic(torch.tensor([1.0, 3.0]), torch.tensor([0.0, 0.0])) == (0 + 4) / 2 + 4
    assert terms.ahead(torch.tensor([1.0, 3.0]), torch.tensor([0.0, 0.0])) == (0 + 4) / 2
    assert terms.perceptual(lambda x: [x, 2 * x], torch.full((1, 1, 2, 2), 3.0), torch.ones(1, 1, 2, 2)) == (4 + 16) / 2
    assert terms.total_variation(torch.tensor([[[[0.0, 1], [0, 1]]]])) == 1
    image = torch.rand(1, 3, 16, 16)
    assert terms.ssim(image, image) == pytest.approx(1) and terms.ssim(image, 1 - image) < 0


def test_curvature_ignores_slopes_and_roughness_ignores_place():
    across = torch.arange(17.0).expand(1, 3, 17, 17)
    assert terms.curvature(2 * across + across.mT).abs().max() == 0
    assert terms.curvature(across**2).mean((0, 2, 3)).tolist() == [0, 2, 0]
    stripes = 0.5 * (across % 2)
    assert torch.allclose(terms.roughness(stripes), torch.full((2, 2), 0.5), atol=1e-4)
    assert torch.equal(terms.roughness(stripes), terms.roughness(0.5 - stripes))


def test_each_side_of_the_contest_trains_only_itself():
    discriminator, fake = Discriminator(plain=True), torch.rand(2, 3, 32, 32, requires_grad=True)
    fooling, judging = terms.contest(discriminator, torch.rand(2, 3, 32, 32), fake)
    weight = discriminator.patch_embedding.weight
    for loss, reached in ((fooling, [True, False]), (judging, [False, True])):
        assert [grad is not None for grad in torch.autograd.grad(loss, [fake, weight], allow_unused=True)] == reached


def test_maps_that_tell_the_levels_still_average_to_the_papers():
    dark = torch.linspace(0.02, 0.1, 256).view(1, 1, 16, 16).expand(2, 3, -1, -1)
    label = torch.tensor([0.4, 0.5]).view(2, 1, 1, 1).expand_as(dark)
    batch = Batch(dark, label, torch.tensor([[0.0, 0, 16, 16]] * 2), dark, label)
    gates = AtTheLabelsLevels.forward({"network": Generator(SHAPES["paper"])}, batch, True).maps["gates"]
    for level in gates.split([16, 32, 64], dim=1):
        assert torch.allclose(level.mean(1), 1 - dark[:, 0], atol=1e-5)
        assert (level[0] - level[1]).abs().max() > 0.1


def test_muon_steps_equally_far_in_every_direction():
    kernel = torch.zeros(4, 8, 3, 3)
    kernel.grad = torch.randn(4, 8, 3, 3, generator=torch.Generator().manual_seed(0)) * torch.tensor(
        [1, 3, 9, 27]
    ).view(4, 1, 1, 1)
    optimiser = Muon([kernel], momentum=0.95, weight_decay=0)
    optimiser.param_groups[0]["lr"] = 1
    optimiser.step()
    assert (kernel * kernel.grad).sum() < 0
    assert (torch.linalg.svdvals(kernel.flatten(1)) / (0.2 * 72**0.5)).tolist() == pytest.approx([0.92] * 4, abs=0.3)


def test_a_picture_takes_another_s_tone_and_keeps_its_noise():
    label = torch.tensor(data.coffee()).permute(2, 0, 1)[None] / 255
    dark = label / (4 - 3 * label) / 2 + torch.tensor([0.01, 0, 0.015]).view(3, 1, 1)
    assert (in_tone_of(label, dark) - label).abs().mean() < 0.03
    noise = 0.01 * torch.randn(dark.shape, generator=torch.Generator().manual_seed(0))
    assert (in_tone_of(label, dark + noise) - in_tone_of(label, dark)).std() > 0.02
