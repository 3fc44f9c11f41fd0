"""The cylinder case's solver on the Schäfer–Turek benchmarks. Fails if a figure is 2% off.

Run: python benchmarks/schafer_turek.py
"""

import sys
from collections.abc import Iterator
from itertools import islice

import ngsolve as ng
import numpy as np

from geo_rom.cases.cylinder import channel
from geo_rom.cases.splitting import unsteady_flow

HEIGHT, DIAMETER, VISCOSITY = 0.41, 0.1, 1e-3
MESH = channel((2.2, HEIGHT), (0.2, 0.2), DIAMETER / 2, sizes=(0.02, 0.02 / 3))


def flow(peak: float, *, dt: float, every: int, until: float) -> Iterator[ng.GridFunction]:
    inflow = ng.CF((4 * peak * ng.y * (HEIGHT - ng.y) / HEIGHT**2, 0))
    states = unsteady_flow(MESH, inflow, VISCOSITY, dt=dt, every=every)
    return islice(states, round(until / (dt * every)))


def steady() -> tuple[float, float]:
    """2D-1, at Re = 20, marched until it settles: the drag coefficient and the pressure drop."""
    *_, state = flow(0.3, dt=0.004, every=100, until=16)
    u, p = state.components
    # The force is the residual of the momentum equation, tested with e_x on the obstacle.
    test = ng.GridFunction(ng.VectorH1(MESH, order=2))
    test.Set(ng.CF((1, 0)), definedon=MESH.Boundaries("obstacle"))
    stress = VISCOSITY * ng.Grad(u) - p * ng.Id(2)
    drag = -ng.Integrate(ng.InnerProduct(stress, ng.Grad(test)) + ng.Grad(u) * u * test, MESH)
    return 2 * drag / (0.2**2 * DIAMETER), p(MESH(0.15, 0.2)) - p(MESH(0.25, 0.2))


def strouhal() -> float:
    """2D-2, at Re = 100: from the last five periods of the cross-flow in the wake."""
    dt, every, probe = 5e-4, 10, MESH(0.4, 0.2)
    v = np.array([s.components[0](probe)[1] for s in flow(1.5, dt=dt, every=every, until=7)])
    rising = np.flatnonzero((v[:-1] < 0) & (v[1:] >= 0))[-6:]
    times = (rising + v[rising] / (v[rising] - v[rising + 1])) * dt * every
    return DIAMETER / np.diff(times).mean()  # The mean inflow speed is 1.


def main() -> None:
    drag, drop = steady()
    rows = [
        ("2D-1 drag coefficient", drag, 5.58),
        ("2D-1 pressure drop", drop, 0.1175),
        ("2D-2 Strouhal number", strouhal(), 0.30),
    ]
    print(f"{MESH.nv + MESH.nedge} velocity nodes")
    for name, found, reference in rows:
        print(f"{name:24}{found:8.4f}{reference:8.4f}{found / reference - 1:+8.2%}")
    sys.exit(not all(abs(found / reference - 1) <= 0.02 for _, found, reference in rows))


if __name__ == "__main__":
    main()
