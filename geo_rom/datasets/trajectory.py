"""One simulation as arrays, and the names that give those arrays their meaning."""

from dataclasses import dataclass

import numpy as np

from geo_rom.geometry.domain import Location


@dataclass(frozen=True)
class Schema:
    """What all cases of a data set have in common. A model stores it, as JSON."""

    fields: dict[str, int]
    """Components of each field, in the order of the last axis of `y`."""
    location: Location
    axes: tuple[int, ...]
    dimension: int
    physical: tuple[str, ...]
    """Names of the entries of `mu`."""
    geometric: tuple[str, ...]
    """Names of the entries of `xi`."""
    constants: dict[str, float]
    """Parameters with one value in every case. They are not inputs of the model."""
    unsteady: bool
    boundary: bool
    """Whether every case has a boundary. If not, `x` has no columns."""
    patches: tuple[str, ...]
    """The boundary patches that every case has, and that `x` describes."""
    patch_array: str | None
    """The array that labels patches in the mesh files, if the user named one."""
    patch_ids: dict[str, int]
    """The user's names for the values of that array."""

    def columns(self, field: str) -> np.ndarray:
        """Where a field's components lie along the last axis of `y`."""
        return np.flatnonzero(np.repeat([*self.fields], [*self.fields.values()]) == field)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One case: n sites of positive weight and all its time steps. Arrays may be memory maps."""

    name: str
    pos: np.ndarray
    """[n, d] float64"""
    weight: np.ndarray
    """[n] float32"""
    x: np.ndarray
    """[n, f] float32 boundary features"""
    y: np.ndarray
    """[n, steps, c] float32. Sites come first, so that one site's history is one read."""
    times: np.ndarray
    """[steps] float64, increasing; [0] for a steady case"""
    mu: np.ndarray
    """[p] float64"""
    xi: np.ndarray
    """[g] float64"""
    topology: str
    """A digest that is equal for cases whose meshes share their connectivity."""
