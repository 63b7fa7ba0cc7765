"""Occlusion culling on llvmpipe: mjr_render's pixels, from only the triangles that can show.

docs/rendering.md says why they are equal.
"""
