"""Surrogates of simulations on varying geometries, from a folder of mesh files."""
