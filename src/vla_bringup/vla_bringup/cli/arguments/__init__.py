"""The argument parser of `vla`, with a module for each group of commands. It imports no command's code."""

from argparse import ArgumentParser

from vla_bringup.cli.arguments import (
    arena,
    evaluation,
    graphs,
    hardware,
    missions,
    perception,
    policies,
    questions,
    results,
)


def parser() -> ArgumentParser:
    root = ArgumentParser(prog="vla")
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    missions.add_demo(commands)
    missions.add_mission(commands)
    perception.add_perceive(commands)
    missions.add_scene(commands)
    graphs.add_mcp(commands)
    graphs.add_console(commands)
    evaluation.add_grade_verifier(commands)
    evaluation.add_eval(commands)
    hardware.add_move(commands)
    hardware.add_calibrate(commands)
    hardware.add_doctor(commands)
    results.add_score(commands)
    results.add_export(commands)
    policies.add_serve(commands)
    policies.add_probe(commands)
    policies.add_record(commands)
    questions.add_ask(commands)
    arena.add_arena(commands)
    results.add_compare(commands)
    results.add_merge(commands)
    results.add_table(commands)
    graphs.add_up(commands)
    graphs.add_stop(commands)
    return root
