"""The `lerobot-sieve` entry point."""

import sys
from importlib import import_module

from lerobot_sieve import __version__
from lerobot_sieve.support.errors import SieveError, unknown_name
from lerobot_sieve.support.text import printable

# Each is the module of that name in this package, which has a function `run`.
COMMANDS = {
    "demo": "Try everything on generated data, with no account and no GPU.",
    "select": "Keep the demonstrations that teach most.",
    "index": "Prepare first-person human recordings for mining. They need tracked hands.",
    "mine": "Find the human clips that move like your robot.",
    "mix": "Write the robot's episodes and the mined clips as one weighted dataset.",
    "train": "lerobot-train, with a mix's weights and masks.",
    "push": "Publish a subset or a mix on the Hugging Face Hub.",
    "verify": "Check that a dataset is what lerobot takes it to be.",
}
SUCCEEDED = 0
FAILED = 1
INTERRUPTED = 130  # As a shell reports Ctrl-C.


def main(arguments: list[str] | None = None) -> int:
    """Run one command, and return the exit status. Unset, `arguments` are those of this process."""
    if arguments is None:
        arguments = sys.argv[1:]
    try:
        _run(arguments)
    except SieveError as error:
        _show_error(str(error))
        return FAILED
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        return FAILED
    except OSError as error:
        _show_error(_system_error_text(error))
        return FAILED
    except KeyboardInterrupt:
        _show_error("Interrupted. Run the same command again to resume.")
        return INTERRUPTED
    return SUCCEEDED


def _run(arguments: list[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(_usage())
        return
    name = arguments[0]
    if name == "--version":
        print(__version__)
        return
    if name not in COMMANDS:
        raise unknown_name("command", name, COMMANDS)
    command = import_module(f"lerobot_sieve.cli.{name}")
    command.run(arguments[1:])


def _usage() -> str:
    lines = ["usage: lerobot-sieve COMMAND [--flag=value ...]", ""]
    lines += [f"  {command:8}{summary}" for command, summary in COMMANDS.items()]
    lines += ["", "Each command has its own --help."]
    return "\n".join(lines)


def _system_error_text(error: OSError) -> str:
    cause = str(error.strerror or error)
    if error.filename:
        cause += f": {error.filename}"
    return f"{cause}. Check the path, its permissions and the free space, then run this again."


def _show_error(message: str) -> None:
    print(f"error: {printable(message, sys.stderr)}", file=sys.stderr)
