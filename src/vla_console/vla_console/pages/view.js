// Draws solids with WebGL, Z up. Drag to turn the view, and scroll to come closer.
// A solid has a `kind`, a `matrix` (three rows of a pose), a `half_size` and a `colour`.

const VERTEX = `#version 300 es
in vec3 corner; in vec3 normal;
uniform mat4 camera, pose; uniform vec3 size; uniform float ground;
out vec3 facing;
void main() {
  vec4 point = pose * vec4(corner * size, 1);
  if (ground > -1.0) point.z = ground;
  facing = mat3(pose) * (normal / size);
  gl_Position = camera * point;
}`;
const FRAGMENT = `#version 300 es
precision highp float;
in vec3 facing; uniform vec3 colour; uniform float ground;
out vec4 pixel;
void main() {
  float light = 0.68 + 0.36 * dot(normalize(facing), normalize(vec3(0.35, -0.5, 0.8)));
  pixel = vec4(ground > -1.0 ? colour : colour * light, 1);
}`;

// A prism round z whose sides touch the unit circle: four of them make a box.
function prism(sides) {
  const data = [], smooth = sides > 4, reach = smooth ? 1 : Math.SQRT2;
  const ray = (turn) => [Math.cos(2 * Math.PI * turn / sides), Math.sin(2 * Math.PI * turn / sides)];
  for (let side = 0; side < sides; side++) {
    const corner = (end, z) => [...ray(side + end).map((value) => value * reach), z];
    for (const [end, z] of [[-0.5, -1], [0.5, -1], [0.5, 1], [-0.5, -1], [0.5, 1], [-0.5, 1]]) {
      data.push(...corner(end, z), ...ray(side + end * smooth), 0);
    }
    for (const z of [-1, 1]) data.push(0, 0, z, 0, 0, z, ...corner(-0.5, z), 0, 0, z, ...corner(0.5, z), 0, 0, z);
  }
  return new Float32Array(data);
}

export class View {
  constructor(canvas, { target, distance, yaw, pitch, ground }) {
    Object.assign(this, { canvas, target, distance, yaw, pitch, ground, solids: [] });
    const gl = this.gl = canvas.getContext("webgl2");
    if (!gl) throw new Error("This browser has no WebGL 2, so the scene cannot be drawn.");
    const program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    gl.enable(gl.DEPTH_TEST);
    const names = ["camera", "pose", "size", "colour", "ground"];
    this.at = Object.fromEntries(names.map((name) => [name, gl.getUniformLocation(program, name)]));
    this.meshes = { box: this.#mesh(program, prism(4)), cylinder: this.#mesh(program, prism(32)) };
    canvas.addEventListener("pointermove", (event) => {
      if (!event.buttons) return;
      this.yaw -= event.movementX / 200;
      this.pitch = Math.min(1.55, Math.max(0.05, this.pitch + event.movementY / 200));
      this.show();
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.distance = Math.min(10, Math.max(0.3, this.distance * Math.exp(event.deltaY / 1000)));
      this.show();
    });
    new ResizeObserver(() => this.show()).observe(canvas);
  }

  show(solids = this.solids) {
    this.solids = solids;
    this.due ||= requestAnimationFrame(() => { this.due = 0; this.#draw(); });
  }

  #mesh(program, data) {
    const gl = this.gl, array = gl.createVertexArray();
    gl.bindVertexArray(array);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, data, gl.STATIC_DRAW);
    ["corner", "normal"].forEach((name, index) => {
      const place = gl.getAttribLocation(program, name);
      gl.enableVertexAttribArray(place);
      gl.vertexAttribPointer(place, 3, gl.FLOAT, false, 24, 12 * index);
    });
    return { array, count: data.length / 6 };
  }

  #camera() {
    const focal = 2.6, near = 0.05, far = 50, degrees = 180 / Math.PI, aspect = this.canvas.width / this.canvas.height;
    const lens = [focal / aspect, 0, 0, 0, 0, focal, 0, 0, 0, 0, (far + near) / (near - far), -1, 0, 0, 2 * far * near / (near - far), 0];
    return new DOMMatrix(lens).translate(0, 0, -this.distance).rotateAxisAngle(1, 0, 0, this.pitch * degrees - 90)
      .rotateAxisAngle(0, 0, 1, -this.yaw * degrees).translate(...this.target.map((value) => -value)).toFloat32Array();
  }

  #draw() {
    const { gl, canvas, at, solids } = this;
    const size = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (size[0] !== canvas.width || size[1] !== canvas.height) [canvas.width, canvas.height] = size;
    gl.viewport(0, 0, ...size);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix4fv(at.camera, false, this.#camera());
    for (const { kind, matrix, half_size, colour } of solids) {
      const mesh = this.meshes[kind];
      gl.bindVertexArray(mesh.array);
      gl.uniformMatrix4fv(at.pose, true, [...matrix.flat(), 0, 0, 0, 1]);
      gl.uniform3fv(at.size, half_size);
      // A shadow straight below each solid is what lets a driver judge depth.
      const passes = matrix[2][3] > this.ground ? [[-2, colour], [this.ground + 0.0016, [44, 49, 60]]] : [[-2, colour]];
      for (const [ground, paint] of passes) {
        gl.uniform1f(at.ground, ground);
        gl.uniform3fv(at.colour, paint.map((value) => value / 255));
        gl.drawArrays(gl.TRIANGLES, 0, mesh.count);
      }
    }
  }
}
