import numpy as np
import pytest
import torch
from scipy.interpolate import RBFInterpolator

from geo_rom.models.rbf import RadialBasis


def sample(count, inputs, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).random((count, inputs)))


def smooth(x):
    return torch.stack([(4 * x[:, 0]).sin() * x[:, 1], (x[:, 0] - x[:, 1] ** 2).exp()], dim=1)


def fitted(x, y):
    model = RadialBasis()
    model.fit(x, y)
    return model


def test_the_chosen_kernel_does_no_worse_than_a_quintic():
    x, new = sample(80, 3), sample(200, 3, seed=1)
    quintic = torch.from_numpy(RBFInterpolator(x, smooth(x), kernel="quintic")(new))
    assert (fitted(x, smooth(x))(new) - smooth(new)).norm() < (quintic - smooth(new)).norm()


def test_residuals_are_those_of_refitting_without_the_row():
    x = torch.linspace(0, 1, 12, dtype=torch.float64)[:, None]
    y = 0.3 * x + (x - x[5]).abs()
    model = RadialBasis()
    residuals = model.fit(x, y)
    assert model.kernel.tolist() == [1.5, 0]
    smoothing = (model(x) - y).norm() / model.weights[:12].norm() / model.gain.item() ** 3
    for row in range(12):
        rest = torch.arange(12) != row
        refitted = RBFInterpolator(x[rest], y[rest], kernel="cubic", smoothing=smoothing.item())
        assert residuals[row].item() == pytest.approx(
            y[row].item() - refitted(x[row, None]).item(), abs=1e-6
        )


def test_repeated_rows_and_dependent_or_constant_inputs_do_no_harm():
    def widened(x):
        return torch.cat([x, x[:, :1], x[:, :1] - 2 * x[:, 1:], torch.full_like(x[:, :1], 0.1)], 1)

    x, new = sample(60, 2).repeat(2, 1), 0.1 + 0.8 * sample(50, 2, seed=1)
    assert (fitted(widened(x), smooth(x))(widened(new)) - smooth(new)).abs().max() < 0.01


@pytest.mark.parametrize("inputs", [0, 2])
def test_one_distinct_row_gives_the_mean(inputs):
    model, y = RadialBasis(), sample(4, 3)
    residuals = model.fit(torch.ones(4, inputs), y)
    torch.testing.assert_close(model(torch.zeros(2, inputs)), y.mean(dim=0).expand(2, 3))
    torch.testing.assert_close(residuals, y - y.mean(dim=0))


@pytest.mark.parametrize("count", [2, 3, 5])
def test_very_few_rows_give_values_among_the_data(count):
    x = sample(count, 6)
    y = smooth(x)
    middle = fitted(x, y)(x.mean(dim=0, keepdim=True))
    assert ((y.amin(dim=0) <= middle) & (middle <= y.amax(dim=0))).all()


def test_noise_is_smoothed_not_interpolated():
    x, new = sample(200, 2), sample(200, 2, seed=1)
    noise = 0.05 * torch.from_numpy(np.random.default_rng(2).standard_normal((200, 2)))
    assert (fitted(x, smooth(x) + noise)(new) - smooth(new)).std() < 0.025


def test_gradients_are_right_even_at_a_centre():
    x = sample(60, 2)
    at = x[(x - 0.5).norm(dim=1) < 0.3].requires_grad_()
    (gradient,) = torch.autograd.grad(fitted(x, smooth(x))(at).sum(), at)
    (exact,) = torch.autograd.grad(smooth(at).sum(), at)
    torch.testing.assert_close(gradient, exact, atol=0.02, rtol=0)


def test_a_fresh_module_loads_the_state():
    x = sample(20, 2)
    model, fresh = fitted(x, smooth(x)), RadialBasis()
    fresh.load_state_dict(model.state_dict())
    assert torch.equal(fresh(x + 0.01), model(x + 0.01))
