"""Camera messages as real drivers publish them. The bytes and the projections are worked out here, by hand."""

from array import array
from io import BytesIO

import numpy as np
import pytest
from PIL import Image as Picture
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, RegionOfInterest
from std_msgs.msg import Header

from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.messages import frame_of_messages, info_topic, is_rectified
from vla_core.status import Fault

WIDTH, HEIGHT = 64, 48
R, G, B = 200, 120, 40
Y, U, V = 132, 81, 169  # that colour in BT.601


def message(pixels, encoding, frame="colour", padding=0):
    rows = [row.tobytes() + bytes(padding) for row in pixels]
    return Image(
        header=Header(frame_id=frame),
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=pixels.dtype.byteorder == ">",
        step=len(rows[0]),
        data=array("B", b"".join(rows)),
    )


def tiled(tile, dtype="u1"):
    tile = np.atleast_3d(np.array(tile, dtype))
    return np.tile(tile, (HEIGHT // tile.shape[0], WIDTH // tile.shape[1], 1)).astype(dtype)


def info_of(size, focal, centre, **fields):
    k = [focal, 0.0, centre[0], 0.0, focal, centre[1], 0.0, 0.0, 1.0]
    return CameraInfo(**{"width": size[0], "height": size[1], "k": k} | fields)


def small_camera(**keys):
    return CellCamera(**{"topic": "/c/image_raw", "depth_topic": "/d/image", "width": WIDTH, "height": HEIGHT} | keys)


def rectified(camera, *messages):
    return frame_of_messages(camera, *messages).rectified(camera.spec("main"), with_depth=True)


COLOUR = message(tiled([[(R, G, B)]]), "rgb8")
INFO = info_of((WIDTH, HEIGHT), 50.0, (31.5, 23.5))


@pytest.mark.parametrize("padding", [0, 8])
@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb8", tiled([[(R, G, B)]])),
        ("bgr8", tiled([[(B, G, R)]])),
        ("rgba8", tiled([[(R, G, B, 255)]])),
        ("bgra8", tiled([[(B, G, R, 255)]])),
        ("bgr16", tiled([[(256 * B, 256 * G, 256 * R)]], ">u2")),
        ("yuv422_yuy2", tiled([[(Y, U), (Y, V)]])),
        ("yuyv", tiled([[(Y, U), (Y, V)]])),
        ("yuv422", tiled([[(U, Y), (V, Y)]])),
        ("uyvy", tiled([[(U, Y), (V, Y)]])),
        ("bayer_rggb8", tiled([[R, G], [G, B]])),
        ("bayer_bggr8", tiled([[B, G], [G, R]])),
        ("bayer_gbrg8", tiled([[G, B], [R, G]])),
        ("bayer_grbg16", tiled(256 * np.array([[G, R], [B, G]]), "<u2")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_colour_encoding_gives_the_same_rgb(encoding, pixels, padding):
    frame = rectified(small_camera(), message(pixels, encoding, padding=padding), INFO)
    assert frame.rgb.shape == (HEIGHT, WIDTH, 3)
    assert np.abs(frame.rgb - np.array([R, G, B])).max() <= 2


def test_grey_and_compressed_images_are_read():
    assert rectified(small_camera(), message(tiled([[G]]), "mono8"), INFO).rgb[9, 9].tolist() == [G, G, G]
    jpeg = BytesIO()
    Picture.new("RGB", (WIDTH, HEIGHT), (R, G, B)).save(jpeg, "JPEG")
    frame = rectified(small_camera(), CompressedImage(format="jpeg", data=jpeg.getvalue()), INFO)
    np.testing.assert_allclose(frame.rgb[9, 9], (R, G, B), atol=3)
    assert info_topic("/usb/image_raw/compressed") == "/usb/camera_info"


@pytest.mark.parametrize(
    ("encoding", "dtype", "value", "scale", "metres"),
    [
        ("16UC1", "<u2", 750, None, 0.75),
        ("mono16", ">u2", 750, None, 0.75),
        ("16UC1", "<u2", 7500, 0.0001, 0.75),
        ("32FC1", "<f4", 0.75, None, 0.75),
        ("32FC1", "<f4", 750, 0.001, 0.75),
        ("16UC1", "<u2", 65535, None, 0),
        *(("32FC1", "<f4", no_reading, None, 0) for no_reading in (np.nan, np.inf, -np.inf)),
    ],
)
def test_depth_comes_out_in_metres_and_zero_where_there_is_no_reading(encoding, dtype, value, scale, metres):
    depth = rectified(small_camera(depth_scale=scale), COLOUR, INFO, message(tiled([[value]], dtype), encoding)).depth
    assert depth.dtype == np.float32
    np.testing.assert_allclose(depth, np.full((HEIGHT, WIDTH), metres), rtol=1e-6)


def distorted(x, y, model, d):
    r2 = x * x + y * y
    if model == "equidistant":
        angle = np.arctan(np.sqrt(r2))
        return np.array([x, y]) * angle * np.polyval([*d[::-1], 1], angle**2) / np.sqrt(r2)
    k1, k2, p1, p2, k3, k4, k5, k6 = np.pad(d, (0, 8 - len(d)))
    radial = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
    tangential = (2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y)
    return radial * np.array([x, y]) + tangential


def spot(size, pixel, radius):
    columns, rows = np.meshgrid(*map(np.arange, size))
    return np.hypot(columns - pixel[0], rows - pixel[1]) < radius


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("topic", ["/c/image_raw", "/c/image_rect_color"])
@pytest.mark.parametrize(("model", "count"), [("plumb_bob", 5), ("rational_polynomial", 8), ("equidistant", 4)])
def test_a_ray_lands_on_the_ideal_lenss_pixel_whatever_the_lens_and_the_sizes(model, count, topic, seed):
    random = np.random.default_rng([seed, count])
    size = [(640, 480), (1280, 720), (848, 480)][seed]
    focal = size[1] * random.uniform(0.8, 1.0)
    centre = np.divide(size, 2) + random.uniform(-15, 15, 2)
    d = np.array([-0.25, 0.05, 0.004, -0.004, 0.01, 0.2, 0.02, 0.01][:count]) * random.uniform(0.7, 1.3, count)
    p = [0.9 * focal, 0.0, centre[0] + 9, 0.0, 0.0, 0.9 * focal, centre[1] - 7, 0.0, 0.0, 0.0, 1.0, 0.0]
    info = info_of(size, focal, centre, distortion_model=model, d=d.tolist(), p=p)
    ray = random.choice([-1, 1], 2) * random.uniform((0.35, 0.25), (0.45, 0.32))
    pixel = 0.9 * focal * ray + (p[2], p[6]) if "rect" in topic else focal * distorted(*ray, model, d) + centre
    colour = message(255 * spot(size, pixel, 8).astype("u1"), "mono8")
    depth = message(spot(np.floor_divide(size, 2), (pixel + 0.5) / 2 - 0.5, 4).astype("<f4"), "32FC1")

    frame = rectified(small_camera(topic=topic, width=320, height=240), colour, info, depth)
    expected = 120 / np.tan(np.radians(21)) * ray + (159.5, 119.5)
    for seen in (frame.rgb[..., 0] > 127, frame.depth > 0):
        np.testing.assert_allclose(np.argwhere(seen).mean(axis=0)[::-1], expected, atol=0.5)


def test_a_cropped_and_binned_image_keeps_its_principal_point():
    roi = RegionOfInterest(x_offset=100, y_offset=40, width=256, height=192)
    info = info_of((640, 480), 200.0, (100 + 121.5, 40 + 101.5), roi=roi, binning_x=4, binning_y=4)
    frame = rectified(small_camera(), message(255 * spot((WIDTH, HEIGHT), (30, 25), 4).astype("u1"), "mono8"), info)
    np.testing.assert_allclose(np.argwhere(frame.rgb[..., 0] > 127).mean(axis=0), (23.5, 31.5), atol=0.3)


def test_an_uncalibrated_camera_of_another_size_is_resampled_to_the_cells():
    frame = rectified(small_camera(), message(np.full((720, 1280), G, "u1"), "mono8"), CameraInfo())
    assert frame.rgb.shape == (HEIGHT, WIDTH, 3) and (frame.rgb[1:-1] == G).all()


@pytest.mark.parametrize(
    ("topic", "key", "expected"),
    [
        ("/usb/image_raw", None, False),
        ("/usb/image_rect", None, True),
        ("/zed/zed_node/rgb/image_rect_color", None, True),
        ("/zed/zed_node/rgb/color/rect/image", None, True),
        ("/d405/color/image_rect_raw", None, False),
        ("/direct/corrected", None, False),
        ("/direct/corrected", True, True),
        ("/usb/image_rect", False, False),
    ],
)
def test_a_topics_name_says_whether_it_is_rectified_unless_the_cell_does(topic, key, expected):
    assert is_rectified(CellCamera(topic=topic, rectified=key)) == expected


DEPTH = message(tiled([[750]], "<u2"), "16UC1", frame="depth")


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        ((message(tiled([[G]]), "nv21"), INFO), "encoding 'nv21', not one of rgb8"),
        ((message(tiled([[G]]), "rgb8"), INFO), "3072 bytes for 64x48 rgb8"),
        ((Image(encoding="rgb8"), INFO), "0 bytes"),
        ((CompressedImage(format="h264", data=b"1234"), INFO), "neither JPEG nor PNG"),
        ((COLOUR, info_of((1280, 720), 900.0, (640.0, 360.0))), "camera_info is for 1280x720"),
        ((COLOUR, info_of((64, 48), np.nan, (32.0, 24.0))), "not finite"),
        ((COLOUR, info_of((64, 48), 50.0, (32.0, 24.0), distortion_model="fov", d=[0.9])), "model is 'fov'"),
        ((COLOUR, INFO, COLOUR), "depth has the encoding 'rgb8'"),
        ((COLOUR, INFO, message(np.ones((48, 85), "<u2"), "16UC1")), "depth has 85x48 pixels .* aligned"),
        ((COLOUR, INFO, DEPTH, info_of((64, 48), 38.0, (31.5, 23.5))), "in the frame 'depth' .* aligned"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused_with_the_cause(messages, words):
    with pytest.raises(Fault, match=words):
        frame_of_messages(small_camera(), *messages)


def test_aligned_depth_that_keeps_its_sensors_frame_is_taken():
    assert rectified(small_camera(), COLOUR, INFO, DEPTH, INFO).depth[9, 9] == pytest.approx(0.75)
