"""Steady incompressible flow: in at "inlet", freely out at "outlet", and no slip elsewhere."""

import ngsolve as ng

from geo_rom.cases.newton import factorise, newton


def held_boundaries(mesh: ng.Mesh) -> str:
    """Every boundary but the outlet, as a pattern for NGSolve."""
    return "|".join(sorted(set(mesh.GetBoundaries()) - {"outlet"}))


def mini_space(mesh: ng.Mesh) -> ng.FESpace:
    """Linear velocities with a bubble in each cell, and linear pressures."""
    velocity = ng.VectorH1(mesh, order=1, dirichlet=held_boundaries(mesh))
    velocity.SetOrder(*((ng.TRIG, 3) if mesh.dim == 2 else (ng.TET, 4)))
    velocity.Update()
    return velocity * ng.H1(mesh, order=1)


def steady_flow(
    space: ng.FESpace, inflow: ng.CF, viscosity: float, *, inertia: bool = True
) -> ng.GridFunction:
    """Velocity and pressure with −ν Δu + (u·∇)u + ∇p = 0 and ∇·u = 0; Stokes without `inertia`.

    Newton's method starts from the Stokes flow, and bubbles are condensed statically.
    """
    mesh = space.mesh
    state = ng.GridFunction(space)
    velocity = state.components[0]
    inlet, normal = mesh.Boundaries("inlet"), ng.specialcf.normal(mesh.dim)
    velocity.Set(inflow, definedon=inlet, dual=True)
    # A profile's linear interpolant lets in less, by an amount that would vary with the mesh.
    wanted, found = (ng.Integrate(w * normal, mesh, definedon=inlet) for w in (inflow, velocity))
    velocity.vec.data *= wanted / found if found else 1.0

    (u, p), (v, q) = space.TnT()
    dx = ng.dx(intrules={kind: ng.IntegrationRule(kind, 5) for kind in (ng.TRIG, ng.TET)})

    def form(convection: ng.CF, **flags: bool) -> ng.BilinearForm:
        viscous = viscosity * ng.InnerProduct(ng.Grad(u), ng.Grad(v))
        integrand = viscous - p * ng.div(v) - q * ng.div(u) + convection * v
        return ng.BilinearForm(integrand.Compile() * dx, **flags)

    none = ng.CF((0,) * mesh.dim)
    stokes = factorise(form(none, condense=True), "umfpack")
    state.vec.data -= stokes * (form(none, nonassemble=True).Apply(state.vec)).Evaluate()
    if inertia:
        jacobian = form(ng.Grad(u) * velocity + ng.Grad(velocity) * u, condense=True)
        newton(form(ng.Grad(u) * u, nonassemble=True), jacobian, state, "umfpack")
    return state
