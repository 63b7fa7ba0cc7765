"""mjr_render's pixels on llvmpipe, from only the triangles that can show. docs/rendering.md says why they are equal."""
