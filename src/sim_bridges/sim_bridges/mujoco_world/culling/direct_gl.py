"""The OpenGL functions that are called for every geom, without PyOpenGL's conversions and error checks.

Those take ten times as long as most of the calls.
"""

from collections.abc import Callable
from ctypes import CFUNCTYPE, c_float, c_int, c_uint, c_void_p, cast

from OpenGL.platform import PLATFORM


def _function(name: str, *argument_types: type) -> Callable[..., None]:
    address = cast(PLATFORM.getExtensionProcedure(name.encode()), c_void_p).value
    assert address, name
    return CFUNCTYPE(None, *argument_types)(address)


call_list = _function("glCallList", c_uint)
disable_client_state = _function("glDisableClientState", c_uint)
draw_elements = _function("glDrawElements", c_uint, c_int, c_uint, c_void_p)
enable_client_state = _function("glEnableClientState", c_uint)
multiply_matrix = _function("glMultMatrixf", c_void_p)
pop_matrix = _function("glPopMatrix")
push_matrix = _function("glPushMatrix")
scissor = _function("glScissor", c_int, c_int, c_int, c_int)
translate = _function("glTranslatef", c_float, c_float, c_float)
