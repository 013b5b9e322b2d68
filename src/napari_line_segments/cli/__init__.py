"""The `line-segments` command. Each part is imported only when it is used, to start quickly."""

import atexit
import gc
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib.metadata import version


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if argv is None:
        argv = sys.argv[1:]
        # The process is ours, and would spend a quarter of a short run combing through modules.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    parser = ArgumentParser(
        prog="line-segments", description="Find one line segment per object in images or points."
    )
    parser.add_argument("--version", action="version", version=version("napari-line-segments"))
    commands = parser.add_subparsers(dest="command", required=True)
    about = "detect segments in files, and write a CSV table for each"
    usage = "%(prog)s FILES --out DIR [options]"
    detect = commands.add_parser(
        "detect", help=about, description=about, usage=usage, allow_abbrev=False
    )
    about = "detect generated spicules: in napari, or without a screen to a CSV and a picture"
    demo = commands.add_parser("demo", help=about, description=about)
    demo.add_argument("--no-window", action="store_true", help="write the files even on a screen")
    try:
        if "detect" in argv:
            from .flags import add_flags, settings_of

            add_flags(detect)
        arguments = parser.parse_args(argv)
        if arguments.command == "demo":
            from .demo import run_demo

            run_demo(arguments.no_window)
            return 0
        options, search = settings_of(arguments)
        from .batch import run_batch

        return run_batch(arguments, options, search)
    except (OSError, ValueError) as error:
        print(f"line-segments: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("line-segments: interrupted. Run it again to resume.", file=sys.stderr)
        return 130
