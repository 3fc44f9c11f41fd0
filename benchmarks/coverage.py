"""How many test values an ensemble's band holds: python benchmarks/coverage.py MODEL DATA."""

import argparse

import numpy as np

import geo_rom


def main(model: str, folder: str) -> None:
    rom = geo_rom.load(model)
    if rom.band is None:
        raise SystemExit(f"{model} has no band. Train it with --ensemble 3.")
    test = rom.open(folder, "test")
    groups = test.groups
    errors = rom.evaluate(test)
    each = np.array([rom.evaluate(test.select(groups == g)).coverage for g in np.unique(groups)])
    print(f"{len(rom.members)} members, with a test relative error of {errors.relative_error:.3g}")
    print(f"The {rom.band.level:.0%} band, from {rom.band.geometries} validation geometries,")
    print(f"covers {errors.coverage:.1%} of the values of {len(each)} test geometries")
    print(f"Each geometry: {each.min():.1%} to {each.max():.1%}, median {np.median(each):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", metavar="data")
    main(**vars(parser.parse_args()))
