import pytest
import torch
from torch.func import functional_call

from geo_rom.models.layers import Dense


@pytest.mark.parametrize("residual", [True, False])
@pytest.mark.parametrize("depth", [1, 2, 5])
def test_the_gradient_in_training_matches_finite_differences(residual, depth):
    torch.manual_seed(0)
    network = Dense(3, 2, 4, depth, residual=residual).double()
    values = torch.randn(5, 3, dtype=torch.float64, requires_grad=True)
    expected, weights = network(values), dict(network.named_parameters())
    network.training_dtype = torch.float64

    def call(values, *own):
        return functional_call(network, dict(zip(weights, own, strict=True)), values)

    torch.testing.assert_close(network(values), expected)
    assert torch.autograd.gradcheck(call, (values, *weights.values()))
