"""The `weir` command, also as `python -m weir`."""

import sys
from typing import NoReturn

from weir._command import exec_command


def main() -> NoReturn:
    exec_command(sys.argv[1:])


if __name__ == "__main__":
    main()
