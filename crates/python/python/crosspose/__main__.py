"""The `crosspose` command."""

import signal
import sys

from . import _native


def main() -> int:
    # As in the standalone command, Ctrl-C ends it at once: every file is written whole or not at all.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["crosspose", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
