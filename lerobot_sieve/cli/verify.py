"""`lerobot-sieve verify`."""

from dataclasses import dataclass

from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show
from lerobot_sieve.cli.places import SourceFlags
from lerobot_sieve.dataset.settings import VerifySettings


@dataclass(frozen=True, kw_only=True)
class Flags(VerifySettings, SourceFlags):
    """Check everything that lerobot's reader assumes of a dataset, decode every frame, then load it with lerobot."""


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "verify", arguments)
    from lerobot_sieve.dataset.verifying.verify import verify

    summary = verify(flags.source, revision=flags.revision, sample=flags.sample)
    show(summary)
