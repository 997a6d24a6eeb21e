"""`lerobot-sieve verify`."""

from dataclasses import dataclass

from lerobot_sieve.commands.flags import parse
from lerobot_sieve.commands.output import show
from lerobot_sieve.commands.places import SourceFlags


@dataclass(frozen=True, kw_only=True)
class Flags(SourceFlags):
    """Check everything that lerobot's reader assumes of a dataset, then load frames with lerobot itself."""


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "verify", arguments)
    from lerobot_sieve.verbs.verify import verify

    show(verify(flags.source, revision=flags.revision))
