// The report's scene: truth, prediction and error under one camera.
(() => {
  "use strict";
  const { Stage, floats, number } = window.geoRom;
  const [source, field, step, time] = ["scene", "field", "step", "time"].map((id) =>
    document.getElementById(id),
  );
  const { geometry, oblique, times, fields, palettes } = JSON.parse(source.textContent);
  const stage = (window.geoRom.stage = new Stage(document.getElementById("stage"), 3));
  fields.forEach(({ layers }) => layers.forEach((layer) => (layer.values = floats(layer.values))));
  stage.setGeometry(geometry);
  const flat = stage.scene;

  // A plane is laid down, and raised by the true field.
  function raise({ values, range: [low, high] }) {
    const [right, up] = geometry.camera.map((row) => row.findIndex(Boolean));
    const [across, down] = [geometry.extent[right], geometry.extent[up]];
    const height = 0.3 * Math.sqrt(across * (down || across));
    const lifted = (piece, level) => {
      const points = piece.points.map((_, i) => {
        const vertex = Math.floor(i / 3);
        if (i % 3 < 2) return piece.points[3 * vertex + (i % 3 ? up : right)];
        return height * (level(vertex) - 0.5);
      });
      return { ...piece, points };
    };
    stage.scene = {
      ...flat,
      piece: lifted(flat.piece, (vertex) => (values[vertex] - low) / (high - low)),
      outline: lifted(flat.outline, () => 0),
      extent: [across, down, height],
      camera: oblique,
      planar: false,
      lit: true,
    };
    stage.stale = true;
  }

  function show() {
    const count = flat.piece.points.length / 3, at = step.valueAsNumber;
    const layers = fields[field.selectedIndex].layers.map((layer) => ({
      ...layer,
      values: layer.values.subarray(at * count, (at + 1) * count),
      palette: palettes[layer.quantity],
    }));
    time.textContent = number(times[at]);
    if (geometry.planar) raise(layers[0]);
    stage.show(layers);
  }

  field.onchange = step.oninput = show;
  show();
  stage.reset();
})();
