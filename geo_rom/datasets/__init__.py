"""Mesh files and parameter tables as PyG datasets."""
