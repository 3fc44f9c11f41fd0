"""Recover a heat exchanger's operating point from ten noisy thermometers.

python examples/exchanger_sensors.py MODEL DATA, where DATA is from `geo-rom generate
heat-exchanger`. The readings come from the solver's result for a test case, not from the model.
"""

import argparse

import numpy as np
import pyvista as pv

import geo_rom
from geo_rom import design

NOISE = 0.05
STEPS = (9, 19, 29, 39, 49, 59)
"""The saved steps at which each thermometer is read."""


def thermometers(shape: dict[str, float]) -> np.ndarray:
    """[10, 3] one ahead of, above and behind each baffle, and one in the outlet."""
    points = [(3.05, 0.5, 0.25)]
    for k, y in ((1, 0.3), (2, 0.7), (3, 0.25)):
        x, reach = shape[f"x{k}"], shape[f"length{k}"] / 2 + 0.06
        points += [(x - reach, y, 0.15), (x, y, shape[f"height{k}"] + 0.05), (x + reach, y, 0.15)]
    return np.array(points)


def main(model: str, folder: str, case: int) -> None:
    rom = geo_rom.load(model)
    test = rom.open(folder, "test")
    truth, times = test.parameters(case), test.cases[case].times
    shape = {name: truth[name] for name in rom.record.schema.geometric}
    points = thermometers(shape)

    sensors, readings = [], []
    for step in STEPS:
        solution = test.mesh(case, step)
        readings += list(pv.PolyData(points).sample(solution)["temperature"])
        sensors += [
            design.Quantity("probe", "temperature", point=tuple(point), time=times[step])
            for point in points.tolist()
        ]
    noisy = np.random.default_rng(0).normal(readings, NOISE)
    found = design.fit_sensors(rom, sensors, noisy, sigma=NOISE, mesh=solution, fixed=shape)

    print(f"{'':12}{'hidden':>9}{'found':>9}{'±':>9}{'error / range':>15}")
    for name, deviation in (found.deviations or {}).items():
        value, (low, high) = found.parameters[name], rom.record.ranges[name]
        miss = abs(value - truth[name]) / (high - low)
        print(f"{name:12}{truth[name]:9.4g}{value:9.4g}{deviation:9.2g}{miss:15.1%}")
    print(f"The misfit is {found.value:.2f} times the noise, after {found.evaluations} designs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", metavar="data")
    parser.add_argument("--case", type=int, default=0, help="Which of the test cases.")
    main(**vars(parser.parse_args()))
