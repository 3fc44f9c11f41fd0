"""Newton's method, which keeps a factorised Jacobian for as long as it converges quickly."""

import ngsolve as ng

from geo_rom.cases.simulation import SolveError

TOLERANCE = 1e-7
MAX_STEPS = 60


def factorise(form: ng.BilinearForm, solver: str) -> ng.BaseMatrix:
    """Assemble a form and invert it on the free unknowns, undoing any static condensation."""
    form.Assemble()
    inverse = form.mat.Inverse(form.space.FreeDofs(form.condense), inverse=solver)
    if not form.condense:
        return inverse
    identity = ng.IdentityMatrix(form.space.ndof)
    extend = identity + form.harmonic_extension
    restrict = identity + form.harmonic_extension_trans
    return extend @ inverse @ restrict + form.inner_solve


def newton(
    residual: ng.BilinearForm, jacobian: ng.BilinearForm, state: ng.GridFunction, solver: str
) -> None:
    """Solve residual(state) = 0 in place. `jacobian` may be approximate and depend on `state`."""
    defect, step = state.vec.CreateVector(), state.vec.CreateVector()
    inverse, previous = factorise(jacobian, solver), float("inf")
    for _ in range(MAX_STEPS):
        residual.Apply(state.vec, defect)
        step.data = inverse * defect
        if step.Norm() > 0.4 * previous:
            inverse = factorise(jacobian, solver)
            step.data = inverse * defect
        state.vec.data -= step
        previous = step.Norm()
        if previous <= TOLERANCE * state.vec.Norm():
            return
    raise SolveError(f"Newton's method did not converge in {MAX_STEPS} steps")
