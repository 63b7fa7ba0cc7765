# A Piper with a RealSense beside it and one on its hand. Copy this, and put in your own serial numbers.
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
