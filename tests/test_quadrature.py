from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from geo_rom.quadrature import integrate, lift, normalise, project

sizes = st.lists(st.integers(1, 9), min_size=1, max_size=4)
seeds = st.integers(0, 1000)
STEPS, COMPONENTS, MODES = 3, 2, 4


def problem(counts, seed, shared=False):
    generator = torch.Generator().manual_seed(seed)

    def random(*shape):
        return torch.rand(*shape, generator=generator, dtype=torch.float64).requires_grad_()

    n = sum(counts)
    basis = random(n, 1 if shared else COMPONENTS, MODES)
    coefficients = random(len(counts), STEPS, COMPONENTS, MODES)
    ptr = torch.tensor([0, *counts]).cumsum(0)
    return basis, random(n, STEPS, COMPONENTS), random(n), coefficients, ptr


def assert_same_with_gradients(actual, expected, inputs):
    assert_close(actual, expected)
    gradients = [
        torch.autograd.grad(result.sin().sum(), inputs, retain_graph=True)
        for result in (actual, expected)
    ]
    assert_close(*gradients)


@given(sizes, seeds, st.booleans())
def test_projection_and_lifting_are_adjoint_under_the_weights(counts, seed, shared):
    basis, field, weight, coefficients, ptr = problem(counts, seed, shared)
    left = (project(basis, field, weight, ptr) * coefficients).sum()
    assert_close(left, (weight[:, None, None] * field * lift(basis, coefficients, ptr)).sum())


@given(sizes, seeds)
def test_a_mixed_resolution_batch_equals_a_loop_over_its_samples(counts, seed):
    basis, field, weight, coefficients, ptr = problem(counts, seed)
    parts = [slice(*ends) for ends in pairwise(ptr.tolist())]
    projected = [torch.einsum("i,itc,icn->tcn", weight[p], field[p], basis[p]) for p in parts]
    lifted = [torch.einsum("icn,tcn->itc", basis[p], coefficients[i]) for i, p in enumerate(parts)]
    assert_same_with_gradients(
        project(basis, field, weight, ptr), torch.stack(projected), (basis, field, weight)
    )
    assert_same_with_gradients(
        lift(basis, coefficients, ptr), torch.cat(lifted), (basis, coefficients)
    )


@given(st.integers(1, 4), st.integers(1, 9), seeds, st.booleans())
def test_the_matrix_path_equals_the_scatter_path(graphs, nodes, seed, shared):
    basis, field, weight, coefficients, ptr = problem([nodes] * graphs, seed, shared)
    assert_same_with_gradients(
        project(basis, field, weight, graphs),
        project(basis, field, weight, ptr),
        (basis, field, weight),
    )
    assert_same_with_gradients(
        lift(basis, coefficients, graphs), lift(basis, coefficients, ptr), (basis, coefficients)
    )
    assert_close(normalise(weight, graphs), normalise(weight, ptr))


@given(sizes, seeds)
def test_a_snapshot_is_a_trajectory_of_one_step(counts, seed):
    basis, field, weight, coefficients, ptr = problem(counts, seed)
    assert_close(project(basis, field[:, 1], weight, ptr), project(basis, field, weight, ptr)[:, 1])
    assert_close(lift(basis, coefficients[:, 1], ptr), lift(basis, coefficients, ptr)[:, 1])


@given(st.integers(1, 20), seeds)
def test_permuting_nodes_or_halving_one_into_two_changes_nothing(nodes, seed):
    basis, field, weight, _, _ = problem([nodes], seed)
    order = torch.tensor([*np.random.default_rng(seed).permutation(nodes), 0])
    halved = torch.where(order == 0, weight[order] / 2, weight[order])
    assert_close(project(basis[order], field[order], halved), project(basis, field, weight))


@pytest.mark.parametrize("graphs", [1, torch.tensor([0, 110_000])])
def test_many_small_float32_weights_sum_to_their_total(graphs):
    total = integrate(torch.ones(110_000), torch.full([110_000], 1 / 110_000), graphs)
    assert float(total) == pytest.approx(1, rel=1e-6)


def test_a_bfloat16_basis_lifts_exactly_and_has_nearly_the_same_gradients():
    basis, _, _, coefficients, _ = problem([8, 8], 0)
    rounded, coefficients = basis.bfloat16(), coefficients.float()
    mixed, exact = lift(rounded, coefficients, 2), lift(rounded.float(), coefficients, 2)
    assert_close(mixed, exact)
    gradients = [
        torch.autograd.grad(u.square().sum(), (rounded, coefficients)) for u in (mixed, exact)
    ]
    assert_close(*gradients, rtol=0.02, atol=0)
