import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

from geo_rom.models import DLROMLoss, Sizes, build
from geo_rom.models.batch import sites_of

SIZES = {"coordinates": 2, "features": 3, "physical": 2, "geometric": 2, "components": 2}


@pytest.fixture
def model(tiny):
    torch.manual_seed(0)
    return build(Sizes(**SIZES, unsteady=True), tiny.architecture).double()


@pytest.fixture
def samples():
    torch.manual_seed(1)
    shapes = {"mu": (1, 2), "xi": (1, 2), "t": (1, 1)}
    return [
        Data(**{key: torch.rand(shape, dtype=torch.float64) for key, shape in own.items()})
        for n in (5, 9, 2)
        for own in [shapes | {"pos": (n, 2), "x": (n, 3), "y": (n, 2), "node_weight": (n,)}]
    ]


def test_the_loss_is_equation_5(model, samples):
    terms = []
    for data in samples:
        basis, zeta = model.basis(sites_of(data)), data.node_weight / data.node_weight.sum()
        latent = model.reduced(data.t, data.mu, data.xi)
        field = torch.einsum("icn,cn->ic", basis, model.decode(latent, data.mu)[0, 0])
        encoded = model.encode(torch.einsum("i,ic,icn->cn", zeta, data.y, basis))
        terms.append(zeta @ (field - data.y).square().sum(1) + (latent - encoded).square().sum())
    assert_close(DLROMLoss()(model, Batch.from_data_list(samples)), torch.stack(terms).mean())


def test_the_relative_loss_is_the_mean_relative_error(model, samples):
    loss = DLROMLoss(relative=True, latent_weight=0, quadrature_share=0)
    errors = [(model(data) - data.y).norm() / data.y.norm() for data in samples]
    assert_close(loss(model, Batch.from_data_list(samples)), torch.stack(errors).mean())


def test_a_batch_equals_a_loop_in_values_and_gradients(model, samples):
    batch, loss = Batch.from_data_list(samples), DLROMLoss()
    assert_close(model(batch), torch.cat([model(data) for data in samples]))
    looped = torch.stack([loss(model, data) for data in samples]).mean()
    gradients = [
        torch.autograd.grad(v, list(model.parameters())) for v in (loss(model, batch), looped)
    ]
    assert_close(*gradients)
    assert all(gradient.abs().max() > 0 for gradient in gradients[0])


def test_no_gradient_crosses_samples_or_points(model, samples):
    batch = Batch.from_data_list(samples)
    inputs = batch.pos.requires_grad_(), batch.xi.requires_grad_()
    pos, xi = torch.autograd.grad(model(batch)[6].sum(), inputs)
    assert pos.any(dim=1).nonzero().tolist() == [[6]]
    assert xi.any(dim=1).tolist() == [False, True, False]


def test_prediction_uses_neither_the_encoder_nor_y(model, samples):
    before = model(samples[0])
    del samples[0].y, model.encoder
    assert torch.equal(model(samples[0]), before)


def test_the_field_is_affine_in_a_linear_parameter(tiny, samples):
    model = build(Sizes(**SIZES, unsteady=True, linear=(1,)), tiny.architecture).double()
    fields = []
    for value in (1.0, 2.0, 7.0):
        samples[0].mu[0, 1] = value
        fields.append(model(samples[0]))
    assert not torch.allclose(fields[0], fields[1])
    assert_close(fields[2] - fields[0], 6 * (fields[1] - fields[0]))


def test_a_plain_loop_over_the_stock_loader_learns(flow_data, tiny):
    torch.manual_seed(0)
    model, loss = build(Sizes.of(flow_data), tiny.architecture), DLROMLoss()
    optimizer, losses = torch.optim.Adam(model.parameters(), lr=1e-2), []
    for _ in range(15):
        for batch in DataLoader(flow_data, batch_size=5):
            optimizer.zero_grad()
            losses.append(loss(model, batch))
            losses[-1].backward()
            optimizer.step()
    assert sum(losses[-4:]) < sum(losses[:4]) / 5
