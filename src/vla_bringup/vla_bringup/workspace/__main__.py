"""Prints the interpreter of an optional part, and sets it up first if need be. For a node that finds it needs one."""

import sys

from vla_bringup.workspace import SetupFailed, python_of

if __name__ == "__main__":
    try:
        print(python_of(sys.argv[1]))
    except SetupFailed as error:
        print(error)
        sys.exit(2)
