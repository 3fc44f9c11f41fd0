"""Integrals over a batch of meshes of any sizes, with no padding.

The nodes of B graphs are concatenated. `graphs` says where each begins: either PyG's `ptr`
([B + 1] offsets), which reduces by segments, or the number B of graphs of equal size, which
contracts with one batched matrix product.

A field is [n, c], or [n, T, c] for whole trajectories. A basis is [n, c, N], or [n, 1, N] where
all components share it. Coefficients are [B, c, N] or [B, T, c, N].
"""

from typing import Any

import torch
from torch import Tensor

Graphs = Tensor | int


def per_node(values: Tensor, graphs: Graphs, nodes: int) -> Tensor:
    """Repeat each graph's row for its nodes: [B, ...] to [n, ...]."""
    if isinstance(graphs, Tensor):
        return values.repeat_interleave(graphs.diff(), dim=0, output_size=nodes)
    return values[:, None].expand(-1, nodes // graphs, *values.shape[1:]).flatten(0, 1)


def integrate(values: Tensor, weight: Tensor, graphs: Graphs = 1) -> Tensor:
    """∫ f ≈ Σᵢ wᵢ fᵢ over each graph: [n, ...] to [B, ...]."""
    terms = values * weight.view(-1, *[1] * (values.ndim - 1))
    if isinstance(graphs, int):
        return terms.unflatten(0, (graphs, -1)).sum(dim=1)
    # PyG takes seconds to import, and prediction never comes here.
    from torch_geometric.utils import segment

    # A running float32 sum of 100,000 terms is off in the third digit.
    return segment(terms.double(), graphs, reduce="sum").to(terms.dtype)


def normalise(weight: Tensor, graphs: Graphs = 1) -> Tensor:
    """Weights times the constant ζ that makes them sum to one on each graph."""
    total = integrate(weight.new_ones(len(weight)), weight, graphs)
    return weight / per_node(total, graphs, len(weight))


def project(basis: Tensor, values: Tensor, weight: Tensor, graphs: Graphs = 1) -> Tensor:
    """The coefficients aₙ = ∫ u vₙ of a field, for each graph and component."""
    if values.ndim == 2:
        return project(basis, values[:, None], weight, graphs)[:, 0]
    if isinstance(graphs, Tensor):
        return integrate(values[..., None] * basis[:, None], weight, graphs)
    steps, groups, modes = values.shape[1], *basis.shape[1:]
    weighted = (values * weight[:, None, None]).unflatten(0, (graphs, -1))
    rows = weighted.unflatten(3, (groups, -1)).permute(0, 3, 2, 4, 1).flatten(2, 3)
    products = (rows.to(basis.dtype) @ _by_graph(basis, graphs)).to(rows.dtype)
    return products.unflatten(2, (steps, -1)).transpose(1, 2).reshape(graphs, steps, -1, modes)


def lift(basis: Tensor, coefficients: Tensor, graphs: Graphs = 1) -> Tensor:
    """The field u = Σₙ aₙ vₙ at the nodes: the adjoint of `project` under the weights."""
    if coefficients.ndim == 3:
        return lift(basis, coefficients[:, None], graphs)[:, 0]
    if isinstance(graphs, Tensor):
        return (per_node(coefficients, graphs, len(basis)) * basis[:, None]).sum(dim=-1)
    steps, components = coefficients.shape[1:3]
    product = torch.matmul if basis.dtype == coefficients.dtype else _MixedProduct.apply
    columns = coefficients.unflatten(2, (basis.shape[1], -1)).permute(0, 2, 4, 1, 3).flatten(3)
    values = product(_by_graph(basis, graphs), columns).unflatten(3, (steps, -1))
    return values.permute(0, 2, 3, 1, 4).reshape(-1, steps, components)


def _by_graph(basis: Tensor, graphs: int) -> Tensor:
    """[n, c, N] to [B, c, n / B, N]."""
    return basis.unflatten(0, (graphs, -1)).transpose(1, 2)


class _MixedProduct(torch.autograd.Function):
    """A bfloat16 basis times float32 columns. The field needs every digit; its gradients do not."""

    @staticmethod
    def forward(ctx: Any, basis: Tensor, columns: Tensor) -> Tensor:
        ctx.save_for_backward(basis, columns)
        return basis.to(columns.dtype) @ columns

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        basis, columns = ctx.saved_tensors
        gradient = gradient.to(basis.dtype)
        return gradient @ columns.to(basis.dtype).mT, (gradient.mT @ basis).mT.to(columns.dtype)
