"""The desk's MuJoCo Piper behind real CAN frames."""
