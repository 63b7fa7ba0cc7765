# A Piper with a RealSense beside it and one on its hand. Copy this, and put in your own serial numbers.
# For other cameras, see docs/cameras.md. The emulator takes this file as it is.
can:
  interface: socketcan
  channel: can0
limits:
  table: 0.0
cameras:
  main:
    realsense: "000000000001"
  wrist:
    realsense: "000000000002"
    on_hand: true
# Optional: places that never move, and photos that teach objects. See docs/piper.md.
# places:
#   - {label: parts bin, position: [0.30, 0.22], size: [0.20, 0.12, 0.08], container: true}
# objects: photos
