"""The entry point of the `vla` command, in a checkout and when installed."""

from vla_bringup.interrupts import exit_on_interrupt


def main() -> int:
    exit_on_interrupt()
    from vla_bringup.workspace import bootstrap

    return bootstrap.main()
