"""The `lerobot-sieve` entry point."""

import sys
from importlib import import_module

from lerobot_sieve import __version__
from lerobot_sieve.support.errors import SieveError, unknown_name
from lerobot_sieve.support.text import printable

COMMANDS = {
    "demo": "Try everything on generated data, with no account and no GPU.",
    "select": "Keep the demonstrations that teach most.",
    "index": "Prepare a corpus of first-person human video for mining.",
    "mine": "Find the human clips that move like your robot.",
    "mix": "Write the robot's episodes and the mined clips as one weighted dataset.",
    "train": "lerobot-train, with a mix's weights and masks.",
    "push": "Publish a subset or a mix on the Hugging Face Hub.",
    "verify": "Check that a dataset is what lerobot takes it to be.",
}
INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> int:
    name, *flags = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("-h", "--help"):
        listing = "".join(f"  {command:8}{summary}\n" for command, summary in COMMANDS.items())
        print(f"usage: lerobot-sieve COMMAND [--flag=value ...]\n\n{listing}\nEach command has its own --help.")
        return 0
    if name == "--version":
        print(__version__)
        return 0
    try:
        if name not in COMMANDS:
            raise unknown_name("command", name, COMMANDS)
        import_module(f"lerobot_sieve.cli.{name}").run(flags)
    except SieveError as error:
        return _failed(str(error))
    except BrokenPipeError:
        return 1
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        return _failed(
            f"{error.strerror or error}{where}. Check the path, its permissions and the free space, "
            "then run this again."
        )
    except KeyboardInterrupt:
        _failed("Interrupted. Run the same command again to resume.")
        return INTERRUPTED
    return 0


def _failed(message: str) -> int:
    print(f"error: {printable(message, sys.stderr)}", file=sys.stderr)
    return 1
