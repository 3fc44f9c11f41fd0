"""`geo-rom demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from geo_rom.cli.evaluate import print_errors


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to work.")] = Path("geo-rom-demo"),
    minutes: Annotated[float, Option(help="How long to train.")] = 1.0,
) -> None:
    """Learn the flow past an ellipse, from meshes to a prediction. Needs no solver or download."""
    from geo_rom import MeshDataset, fit, viz
    from geo_rom import demo as flow
    from geo_rom.surrogate import output

    print(f"Writing flows past ellipses, each on its own mesh, to {out / 'data'}", flush=True)
    flow.write_cases(out / "data")
    data = MeshDataset(out / "data")
    rom = fit(data, minutes=minutes, out=out / "model.rom")
    print_errors(rom.evaluate(data.split("test")))

    mesh = flow.ellipse_mesh(0.9, 0.3, around=400)
    prediction = rom.predict(mesh, {"length": 0.9, "thickness": 0.3, "angle": 12})
    output.write(prediction, out / "prediction.vtu")
    print(f"Wrote {out / 'prediction.vtu'}: a new shape, on {mesh.n_points:,} nodes")

    viz.report(rom, data.split("test"), out / "report.html")
    print(f"Wrote {out / 'report.html'}: open it in a browser")
