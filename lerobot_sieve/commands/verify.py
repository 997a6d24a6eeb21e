"""`lerobot-sieve verify`."""

from dataclasses import dataclass

from lerobot_sieve.commands.flags import parse
from lerobot_sieve.commands.output import show
from lerobot_sieve.commands.places import SourceFlags
from lerobot_sieve.settings import VerifySettings


@dataclass(frozen=True, kw_only=True)
class Flags(VerifySettings, SourceFlags):
    """Check everything that lerobot's reader assumes of a dataset, decode every frame, then load it with lerobot."""


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "verify", arguments)
    from lerobot_sieve.verbs.verify import verify

    show(verify(flags.source, revision=flags.revision, **flags.values_of(VerifySettings)))
