import pytest

pytest.importorskip("ngsolve")
