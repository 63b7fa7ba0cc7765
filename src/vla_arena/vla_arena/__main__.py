"""A dry run of the stacker, to show that the SDK works."""

import json

from vla_arena import Stacker, run_match

if __name__ == "__main__":
    print(json.dumps({key: value for key, value in run_match(Stacker()).items() if key != "replay"}, indent=2))
