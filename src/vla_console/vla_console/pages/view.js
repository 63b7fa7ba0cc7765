// Draws with WebGL, Z up. Drag to turn the view, Shift-drag to move it, and scroll to come closer.
// On a touch screen, two fingers move the view and pinch it.
// A solid has a `kind`, a `matrix` (three rows of a pose), a `half_size`, a `colour`, and perhaps a `frame` that
// the pose is in. A stroke has a `mode`, a `size` and `vertices`: x, y, z, red, green, blue and opacity for each.

const SOLID = [`
in vec3 corner; in vec3 normal;
uniform mat4 camera, sun, frame, pose; uniform vec3 size;
out vec3 facing, overhead;
void main() {
  vec4 point = frame * pose * vec4(corner * size, 1);
  facing = mat3(frame * pose) * (normal / size);
  overhead = (sun * point).xyz / 2.0 + 0.5;
  gl_Position = camera * point;
}`, `
in vec3 facing, overhead; uniform vec3 colour; uniform highp sampler2DShadow heights;
out vec4 pixel;
void main() {
  vec3 normal = normalize(facing);
  bool mapped = all(lessThan(abs(overhead - 0.5), vec3(0.5)));
  float shade = mapped ? 1.0 - texture(heights, overhead - vec3(0, 0, 0.002)) : 0.0;
  float light = 0.7 + 0.34 * dot(normal, normalize(vec3(0.45, -0.35, 0.8)));
  pixel = vec4(colour * light * (1.0 - 0.3 * shade * smoothstep(0.6, 0.9, normal.z)), 1);
}`];
const SHADOW = [SOLID[0], "void main() {}"];
const STROKE = [`
in vec3 corner; in vec4 paint; uniform mat4 camera; uniform float dot_size;
out vec4 tint;
void main() {
  gl_Position = camera * vec4(corner, 1);
  gl_PointSize = dot_size / gl_Position.w;
  tint = vec4(paint.rgb * paint.a, paint.a);
}`, "in vec4 tint; out vec4 pixel; void main() { pixel = tint; }"];
const FOCAL = 2.6, SHADOW_PIXELS = 1024;
const MIN_ASPECT = 1.25;  // a narrower canvas shows as much from side to side as one of this shape
const UNMOVED = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]];

// A prism round z whose sides touch the unit circle: four of them make a box.
function prism(sides) {
  const data = [], smooth = sides > 4, reach = smooth ? 1 : Math.SQRT2;
  const ray = (turn) => [Math.cos(2 * Math.PI * turn / sides), Math.sin(2 * Math.PI * turn / sides)];
  for (let side = 0; side < sides; side++) {
    const corner = (end, z) => [...ray(side + end).map((value) => value * reach), z];
    for (const [end, z] of [[-0.5, -1], [0.5, -1], [0.5, 1], [-0.5, -1], [0.5, 1], [-0.5, 1]]) {
      data.push(...corner(end, z), ...ray(side + end * smooth), 0);
    }
    for (const z of [-1, 1]) data.push(0, 0, z, 0, 0, z, ...corner(-0.5 * z, z), 0, 0, z, ...corner(0.5 * z, z), 0, 0, z);
  }
  return data;
}

function sphere(rings) {
  const data = [], step = Math.PI / rings;
  for (let ring = 0; ring < rings; ring++) {
    for (let side = 0; side < 2 * rings; side++) {
      for (const [down, round] of [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]]) {
        const polar = (ring + down) * step, bearing = (side + round) * step;
        const point = [Math.sin(polar) * Math.cos(bearing), Math.sin(polar) * Math.sin(bearing), Math.cos(polar)];
        data.push(...point, ...point);
      }
    }
  }
  return data;
}

export class View {
  constructor(canvas, outlook) {
    Object.assign(this, { canvas, solids: [], strokes: [], pointers: new Map() });
    const gl = this.gl = canvas.getContext("webgl2");
    if (!gl) throw new Error("This browser has no WebGL 2, so the scene cannot be drawn.");
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.CULL_FACE);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    this.programs = { solid: this.#program(SOLID), shadow: this.#program(SHADOW), stroke: this.#program(STROKE) };
    this.meshes = { box: this.#mesh(prism(4), 3), cylinder: this.#mesh(prism(24), 3), sphere: this.#mesh(sphere(8), 3) };
    this.heights = this.#heights();
    this.look(outlook);
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, [event.clientX, event.clientY]);
    });
    canvas.addEventListener("pointermove", (event) => this.pointers.has(event.pointerId) && this.#drag(event));
    for (const type of ["pointerup", "pointercancel"]) canvas.addEventListener(type, (event) => this.pointers.delete(event.pointerId));
    canvas.addEventListener("dblclick", () => this.look());
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(event.deltaY / 1000));
      this.show();
    });
    new ResizeObserver(() => this.show()).observe(canvas);
  }

  // At a `target`, from a `distance`, `yaw` and `pitch`.
  look(outlook = this.home) {
    Object.assign(this, this.home = outlook);
    this.show();
  }

  show(solids = this.solids) {
    this.solids = solids;
    this.due ||= requestAnimationFrame(() => { this.due = 0; this.#draw(); });
  }

  sketch(strokes) {
    for (const { array, buffer } of this.strokes) {
      this.gl.deleteVertexArray(array);
      this.gl.deleteBuffer(buffer);
    }
    this.strokes = strokes.map(({ mode, size, vertices }) => ({ mode, size, ...this.#mesh(vertices, 4) }));
    this.show();
  }

  #zoom(factor) {
    this.distance = Math.min(10, Math.max(0.3, this.distance * factor));
  }

  #focal() {
    return FOCAL * Math.min(1, this.canvas.clientWidth / this.canvas.clientHeight / MIN_ASPECT);
  }

  #drag({ pointerId, clientX, clientY, shiftKey }) {
    const before = this.pointers.get(pointerId), now = [clientX, clientY];
    const other = [...this.pointers].find(([id]) => id !== pointerId)?.[1];
    const [x, y] = now.map((value, axis) => (value - before[axis]) / this.pointers.size);
    const spread = (point) => Math.max(1, Math.hypot(point[0] - other[0], point[1] - other[1]));
    this.pointers.set(pointerId, now);
    if (other) this.#zoom(spread(before) / spread(now));
    if (shiftKey || other) {
      const [east, north, up] = this.target, metres = 2 * this.distance / this.#focal() / this.canvas.clientHeight;
      this.target = [east - x * metres * Math.cos(this.yaw), north - x * metres * Math.sin(this.yaw), up + y * metres];
    } else {
      this.yaw -= x / 200;
      this.pitch = Math.min(1.55, Math.max(0.05, this.pitch + y / 200));
    }
    this.show();
  }

  #program([vertex, fragment]) {
    const gl = this.gl, program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, `#version 300 es\nprecision highp float;\n${source}`);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    for (const [place, name] of [[0, "corner"], [1, "normal"], [1, "paint"]]) gl.bindAttribLocation(program, place, name);
    gl.linkProgram(program);
    const names = ["camera", "sun", "frame", "pose", "size", "colour", "dot_size"];
    return { program, ...Object.fromEntries(names.map((name) => [name, gl.getUniformLocation(program, name)])) };
  }

  // Each vertex is a corner and `more` values.
  #mesh(data, more) {
    const gl = this.gl, array = gl.createVertexArray(), buffer = gl.createBuffer();
    gl.bindVertexArray(array);
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(data), gl.STATIC_DRAW);
    [3, more].forEach((size, place) => {
      gl.enableVertexAttribArray(place);
      gl.vertexAttribPointer(place, size, gl.FLOAT, false, 4 * (3 + more), 12 * place);
    });
    return { array, buffer, count: data.length / (3 + more) };
  }

  // The scene from straight above: a shadow right below each solid is what lets a viewer judge depth.
  #heights() {
    const gl = this.gl, target = gl.createFramebuffer(), texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.DEPTH_COMPONENT16, SHADOW_PIXELS, SHADOW_PIXELS);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, texture, 0);
    return target;
  }

  #camera() {
    const near = 0.05, far = 50, degrees = 180 / Math.PI, aspect = this.canvas.width / this.canvas.height;
    const focal = this.#focal();
    const lens = [focal / aspect, 0, 0, 0, 0, focal, 0, 0, 0, 0, (far + near) / (near - far), -1, 0, 0, 2 * far * near / (near - far), 0];
    return new DOMMatrix(lens).translate(0, 0, -this.distance).rotateAxisAngle(1, 0, 0, this.pitch * degrees - 90)
      .rotateAxisAngle(0, 0, 1, -this.yaw * degrees).translate(...this.target.map((value) => -value)).toFloat32Array();
  }

  #draw() {
    const { gl, canvas, programs, home } = this;
    const size = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (!size[0] || !size[1]) return;
    if (size[0] !== canvas.width || size[1] !== canvas.height) [canvas.width, canvas.height] = size;
    const zoom = 2 / home.distance, camera = this.#camera();
    const sun = new DOMMatrix().scale(zoom, zoom, -zoom).translate(...home.target.map((value) => -value)).toFloat32Array();
    this.#drawSolids(programs.shadow, this.heights, [SHADOW_PIXELS, SHADOW_PIXELS], sun, sun);
    this.#drawSolids(programs.solid, null, size, camera, sun);
    const at = programs.stroke;
    gl.useProgram(at.program);
    gl.uniformMatrix4fv(at.camera, false, camera);
    gl.enable(gl.BLEND);
    gl.depthMask(false);
    for (const { mode, size: metres, array, count } of this.strokes) {
      gl.bindVertexArray(array);
      gl.uniform1f(at.dot_size, metres * this.#focal() * size[1] / 2);
      gl.drawArrays({ points: gl.POINTS, strip: gl.LINE_STRIP, lines: gl.LINES }[mode], 0, count);
    }
    gl.depthMask(true);
    gl.disable(gl.BLEND);
  }

  #drawSolids(at, target, size, camera, sun) {
    const gl = this.gl;
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    gl.viewport(0, 0, ...size);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.useProgram(at.program);
    gl.uniformMatrix4fv(at.camera, false, camera);
    gl.uniformMatrix4fv(at.sun, false, sun);
    for (const { kind, matrix, half_size, colour, frame = UNMOVED } of this.solids) {
      const mesh = this.meshes[kind] ?? this.meshes.box;
      gl.bindVertexArray(mesh.array);
      gl.uniformMatrix4fv(at.frame, true, [...frame.flat(), 0, 0, 0, 1]);
      gl.uniformMatrix4fv(at.pose, true, [...matrix.flat(), 0, 0, 0, 1]);
      gl.uniform3fv(at.size, half_size.map((half) => Math.max(half, 1e-4)));
      gl.uniform3fv(at.colour, colour.map((value) => value / 255));
      gl.drawArrays(gl.TRIANGLES, 0, mesh.count);
    }
  }
}
