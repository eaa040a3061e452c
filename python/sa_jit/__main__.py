"""The `sa-jit` command, which the native module holds."""

import signal
import sys

from ._native import command


def main() -> int:
    # The command answers Ctrl-C itself, with its best result so far.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command(["sa-jit", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
