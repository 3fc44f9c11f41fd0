"""SOAP (Vyas et al., 2024): Adam in the eigenbases of each matrix's gradient covariances.

Networks here are small, so a step costs more in calls than in arithmetic. All weights therefore
share one vector, in which matrices of one shape form a stack, and the momentum stays rotated.
The momentum is Nesterov's, which lets it be long without overshooting.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

_STEPS_A_SAMPLE, _STEPS_A_REFRESH = 4, 40
_BLOCK, _LARGEST_SIDE = 128, 1024


class SOAP:
    """Step k is `prepare(k, rate)`, `move()` and `adapt(k)`.

    `move` is the same operations on the same memory each time, so that it can be replayed.
    `more_decay` is added to `weight_decay` for the entries of some weights.
    `clip` is the largest gradient norm, or 0 for any. `dtype` is that of the rotations. Without
    `rotate`, this is AdamW.
    """

    def __init__(
        self,
        weights: Iterable[Tensor],
        *,
        betas: tuple[float, float] = (0.9, 0.99),
        weight_decay: float = 0.0,
        more_decay: Mapping[Tensor, Tensor] | None = None,
        clip: float = 0.0,
        rotate: bool = True,
        dtype: torch.dtype | None = None,
    ) -> None:
        self.betas, self.clip, self.nesterov = betas, clip, rotate
        shapes: dict[tuple[int, ...], list[Tensor]] = defaultdict(list)
        for weight in weights:
            shapes[_matrix_shape(weight) if rotate else ()].append(weight)
        plain = shapes.pop((), [])
        self.weights = [*(weight for stack in shapes.values() for weight in stack), *plain]
        self.vector = parameters_to_vector(self.weights).detach()
        """The weights, which from now on are views of it."""
        vector_to_parameters(self.vector, self.weights)
        decays = ((more_decay or {}).get(own, torch.zeros_like(own)) for own in self.weights)
        self._decay = parameters_to_vector(decays) + weight_decay
        vectors = [torch.zeros_like(self.vector) for _ in range(5)]
        self._gradient, self._mean, self._square, self._move, self._scale = vectors
        self._factors = self._move.new_zeros(2)
        self._work = self._move.to(dtype or self._move.dtype)
        self._stacks, start = [], 0
        for shape, members in shapes.items():
            stop = start + sum(weight.numel() for weight in members)
            parts = (vector[start:stop].view(-1, *shape) for vector in (*vectors[:3], self._work))
            self._stacks.append(_Stack(*parts))
            start = stop

    def prepare(self, step: int, rate: float) -> None:
        """Set the rate of step number `step`, which counts from zero."""
        first = 1 - self.betas[0] ** (step + 1 + self.nesterov)
        second = 1 - self.betas[1] ** (step + 1)
        factors = [second**0.5 / first, rate]
        self._factors.copy_(torch.tensor(factors, dtype=self._factors.dtype), non_blocking=True)

    @torch.no_grad()
    def move(self) -> None:
        """Move the weights along their gradients, which all must have, and clear those."""
        parts = [weight.grad.flatten() for weight in self.weights if weight.grad is not None]
        assert len(parts) == len(self.weights), "every weight needs a gradient"
        gradient, move = torch.cat(parts, out=self._gradient), self._move
        for weight in self.weights:
            weight.grad = None
        if self.clip:
            gradient.mul_((self.clip / torch.linalg.vector_norm(gradient)).clamp_(max=1))
        self._rotate(gradient, back=False)
        self._mean.lerp_(move, 1 - self.betas[0])
        self._square.mul_(self.betas[1]).addcmul_(move, move, value=1 - self.betas[1])
        move.lerp_(self._mean, self.betas[0] if self.nesterov else 1)
        move.mul_(torch.add(self._square, 1e-20, out=self._scale).rsqrt_())
        self._rotate(move, back=True)
        move.mul_(self._factors[0]).addcmul_(self.vector, self._decay)
        self.vector.addcmul_(move, self._factors[1], value=-1)

    def _rotate(self, vector: Tensor, *, back: bool) -> None:
        """Into `_move`."""
        self._work.copy_(vector)
        for stack in self._stacks:
            left, right = stack.backward if back else stack.forward
            torch.bmm(torch.bmm(left, stack.work), right, out=stack.work)
        self._move.copy_(self._work)

    def adapt(self, step: int) -> None:
        """Average G Gᵀ and Gᵀ G with the last gradient, and follow their eigenvectors."""
        for stack in self._stacks:
            if step % _STEPS_A_SAMPLE == 0 or step < _STEPS_A_REFRESH:
                stack.sample(self.betas[1] ** _STEPS_A_SAMPLE)
            if step == 0:
                stack.start(self.betas)
            elif step % _STEPS_A_REFRESH == 0 or step in (4, 8, 16):
                stack.refresh()

    def state(self) -> list[Tensor]:
        """The tensors that `restore` needs."""
        kept = (own.covariances + own.bases for own in self._stacks)
        return [self._mean, self._square, *(tensor for own in kept for tensor in own)]

    def restore(self, state: list[Tensor]) -> None:
        """Continue from another optimiser's `state`."""
        for own, stored in zip(self.state(), state, strict=True):
            own.copy_(stored)
        for stack in self._stacks:
            torch._foreach_copy_(stack.rotations, stack.bases)


class _Stack:
    """Matrices of one shape, as views [count, rows, columns], with a basis for either side."""

    def __init__(self, gradient: Tensor, mean: Tensor, square: Tensor, work: Tensor) -> None:
        self.gradient, self.mean, self.square, self.work = gradient, mean, square, work
        count, *sides = gradient.shape
        self.bases = [gradient.new_ones(count, side).diag_embed() for side in sides]
        self.rotations = [basis.to(work.dtype) for basis in self.bases]
        left, right = self.rotations
        self.forward, self.backward = (left.mT, right), (left, right.mT)
        self.covariances = [torch.zeros_like(basis) for basis in self.bases]

    def sample(self, kept: float) -> None:
        for covariance, g in zip(self.covariances, (self.gradient, self.gradient.mT), strict=True):
            covariance.baddbmm_(g, g.mT, beta=kept, alpha=1 - kept)

    def start(self, betas: tuple[float, float]) -> None:
        """Take the first gradient's eigenvectors, and its moments in them."""
        pairs = (torch.linalg.eigh(covariance.double()) for covariance in self.covariances)
        self._turn([pair.eigenvectors.flip(-1) for pair in pairs])
        self.square.copy_((self.mean / (1 - betas[0])).square() * (1 - betas[1]))

    def refresh(self) -> None:
        """One step of subspace iteration on each side."""
        bases = []
        for side, (covariance, basis) in enumerate(zip(self.covariances, self.bases, strict=True)):
            images = covariance @ basis
            order = (basis * images).sum(dim=1).argsort(dim=1, descending=True, stable=True)
            bases.append(torch.linalg.qr(images.take_along_dim(order[:, None], dim=2)).Q)
            self.square.copy_(self.square.take_along_dim(order.unsqueeze(2 - side), dim=1 + side))
        self._turn(bases)

    def _turn(self, bases: list[Tensor]) -> None:
        """Change to other bases, and carry the momentum along."""
        left, right = self.bases
        mean = left @ self.mean @ right.mT
        for own, new in zip(self.bases + self.rotations, bases * 2, strict=True):
            own.copy_(new)
        self.mean.copy_(left.mT @ mean @ right)


def _matrix_shape(weight: Tensor) -> tuple[int, ...]:
    """Rows and columns, or nothing for a weight that gets plain Adam.

    A last layer with the rows of several components counts as a stack of blocks.
    """
    if weight.ndim < 2:
        return ()
    rows, columns = len(weight), weight[0].numel()
    rows = _BLOCK if rows % _BLOCK == 0 and rows > columns >= _BLOCK else rows
    return (rows, columns) if max(rows, columns) <= _LARGEST_SIDE else ()
