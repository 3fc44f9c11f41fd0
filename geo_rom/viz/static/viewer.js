// The viewer's controls, as a Vue component. Names from the data only ever become text nodes.
(() => {
  "use strict";
  const { Stage, floats, number } = window.geoRom;
  const SIMULATED = ["truth", "error"];
  const SHAPES = {
    carried: "The mesh follows these sliders.",
    meshed: "Releasing a slider meshes the new shape.",
    listed: "A slider picks the nearest of the cases.",
  };

  const Slider = {
    props: ["name", "low", "high", "value", "whole", "lazy"],
    emits: ["move"],
    data: () => ({ held: null }),
    methods: {
      number,
      slide({ target, type }) {
        const waiting = this.lazy && type === "input";
        this.held = waiting ? target.valueAsNumber : null;
        if (!waiting && target.valueAsNumber !== this.value) this.$emit("move", target.valueAsNumber);
      },
      type({ target: { valueAsNumber: value } }) {
        const typed = Math.min(Math.max(this.whole ? Math.round(value) : value, this.low), this.high);
        if (Number.isFinite(typed)) this.$emit("move", typed);
        this.$forceUpdate();
      },
    },
    template: `
      <div class="slider">
        <span :title="name">{{ name }}</span>
        <input type="range" :aria-label="name" :min="low" :max="high" :step="whole ? 1 : 'any'"
               :value="held ?? value" @input="slide" @change="slide">
        <input type="number" :aria-label="'value of ' + name" step="any"
               :value="number(held ?? value, [low, high])" @change="type">
      </div>`,
  };

  const Viewer = {
    props: ["setup"],
    components: { Slider },
    data() {
      const controls = JSON.parse(JSON.stringify(this.setup.controls));
      return { controls, playing: false, busy: false, problem: "", summary: "", drawn: 0, SHAPES };
    },
    computed: {
      groups() {
        const all = this.setup.parameters.map((parameter, index) => ({ ...parameter, index }));
        return [false, true]
          .map((geometric) => ({ geometric, own: all.filter((p) => p.geometric === geometric) }))
          .filter(({ own }) => own.length);
      },
      atCase() {
        return this.setup.cases[this.controls.case].every((v, i) => v === this.controls.values[i]);
      },
    },
    watch: { controls: { deep: true, handler: "refresh" } },
    mounted() {
      this.stage = window.geoRom.stage = new Stage(this.$refs.stage, 1);
      this.refresh();
    },
    methods: {
      async ask(name, ...more) {
        const controls = JSON.parse(JSON.stringify(this.controls));
        const { result, problem } = await window.trame
          .trigger(name, [controls, ...more])
          .catch((error) => ({ problem: `The server failed: ${error?.data?.exception ?? error}` }));
        this.problem = problem ?? "";
        return result;
      },
      // One request at a time, for the latest controls, so that a drag builds up no queue.
      async refresh() {
        this.wanted = true;
        if (this.busy) return;
        this.busy = true;
        while (this.wanted) {
          this.wanted = false;
          const { case: index, field, quantity, mode } = this.controls;
          const frame = await this.ask("frame", this.key ?? "");
          if (frame) this.draw(frame, JSON.stringify([index, field, quantity, mode]));
        }
        this.busy = false;
      },
      draw({ key, geometry, values, range, quantity, title, label, nodes }, subject) {
        if (geometry) this.stage.setGeometry(geometry);
        // The range only grows while the same thing is shown, so that colours can be compared.
        const [low, high] = subject === this.subject ? this.range : range;
        this.range = [Math.min(low, range[0]), Math.max(high, range[1])];
        Object.assign(this, { key, subject });
        values = floats(values);
        let least = Infinity, most = -Infinity;
        for (const value of values) least = Math.min(least, value), most = Math.max(most, value);
        this.ends = [least, most];
        const shown = values.length ? `From ${number(least, range)} to ${number(most, range)}` : "Nothing here";
        this.summary = `${shown}, on a mesh of ${nodes.toLocaleString("en")} nodes`;
        const palette = Vue.toRaw(this.setup.palettes[quantity]);
        this.layer = { title, label, values, palette };
        this.colour();
        this.drawn++;
      },
      colour() {
        const [least, most] = this.ends;
        const range = this.$refs.fit.checked && most > least ? this.ends : this.range;
        this.stage.show([{ ...this.layer, range }]);
      },
      choose(index) {
        Object.assign(this.controls, { case: index, values: [...this.setup.cases[index]] });
      },
      show(quantity) {
        if (SIMULATED.includes(quantity)) this.choose(this.controls.case);
        this.controls.quantity = quantity;
      },
      move({ index, geometric }, value) {
        const { controls, setup } = this;
        if (geometric && setup.shapes === "listed") {
          const gaps = setup.cases.map((values) => Math.abs(values[index] - value));
          const kept = controls.values, simulated = SIMULATED.includes(controls.quantity);
          this.choose(gaps.indexOf(Math.min(...gaps)));
          if (!simulated) setup.parameters.forEach((p, i) => p.geometric || (controls.values[i] = kept[i]));
          return;
        }
        controls.values[index] = value;
        if (SIMULATED.includes(controls.quantity)) controls.quantity = "prediction";
      },
      play() {
        const { times } = this.setup;
        clearInterval(this.playing);
        const advance = () => {
          if (!this.busy) this.controls.time = times.find((t) => t > this.controls.time) ?? times[0];
        };
        this.playing = !this.playing && setInterval(advance, Math.min(400, Math.max(30, 4000 / times.length)));
      },
      async download() {
        const content = await this.ask("download");
        if (!content) return;
        const href = URL.createObjectURL(new Blob([content]));
        Object.assign(document.createElement("a"), { href, download: "prediction.vtu" }).click();
        URL.revokeObjectURL(href);
      },
    },
    template: `
      <div class="viewer" :data-drawn="drawn" :aria-busy="busy">
        <aside>
          <h1>geo-rom</h1>
          <label v-if="setup.files.length">Case
            <select aria-label="Case" :value="atCase ? controls.case : -1" @change="choose(+$event.target.value)">
              <option value="-1" disabled hidden>Not simulated</option>
              <option v-for="(file, i) in setup.files" :value="i">{{ file }}</option>
            </select></label>
          <label>Field <select aria-label="Field" v-model="controls.field">
            <option v-for="name in setup.fields" :value="name">{{ name }}</option></select></label>
          <label>Show <select aria-label="Show" :value="controls.quantity" @change="show($event.target.value)">
            <option v-for="name in setup.quantities">{{ name }}</option></select></label>
          <slider v-if="controls.quantity === 'basis'" name="Function" :low="1" :high="setup.modes"
                  :whole="true" :value="controls.mode" @move="controls.mode = $event" />
          <label>Cut <select aria-label="Cut" v-model="controls.cut">
            <option v-for="name in setup.cuts">{{ name }}</option></select></label>
          <label v-if="['slice', 'clip'].includes(controls.cut)">Across
            <select aria-label="Across" v-model="controls.axis">
              <option v-for="name in setup.axes">{{ name }}</option></select></label>
          <slider v-if="!['surface', 'inside'].includes(controls.cut)" :low="0" :high="1"
                  :name="controls.cut === 'isosurface' ? 'Level' : 'Position'"
                  :value="controls.share" @move="controls.share = $event" />
          <template v-if="setup.times.length">
            <h2>Time <button @click="play">{{ playing ? "Pause" : "Play" }}</button></h2>
            <slider name="Time" :low="setup.span[0]" :high="setup.span[1]" :value="controls.time"
                    @move="controls.time = $event" />
          </template>
          <template v-for="{ geometric, own } in groups">
            <h2>{{ geometric ? "Geometry" : "Physical parameters" }}</h2>
            <p v-if="geometric">{{ SHAPES[setup.shapes] }}</p>
            <slider v-for="p in own" :name="p.name" :low="p.low" :high="p.high"
                    :lazy="geometric && setup.shapes !== 'carried'"
                    :value="controls.values[p.index]" @move="move(p, $event)" />
          </template>
        </aside>
        <main>
          <header>
            <span role="status" :class="{ problem }">{{ problem || summary }}</span>
            <label><input type="checkbox" ref="fit" @change="colour"> Fit colours</label>
            <button @click="stage.reset()">Reset view</button>
            <button @click="download">Download VTU</button>
          </header>
          <div ref="stage"></div>
        </main>
      </div>`,
  };

  window.geoRom.install = (app) => app.component("geo-viewer", Viewer);
})();
