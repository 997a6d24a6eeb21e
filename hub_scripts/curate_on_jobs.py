"""Select on a Hugging Face Jobs GPU, and push the subset. Flags that are not listed here go to `lerobot-sieve select`.

python hub_scripts/curate_on_jobs.py --package=git+URL --repo_id=me/towels --new_repo_id=me/towels-50
"""

import argparse
import shlex
import sys
from dataclasses import asdict
from pathlib import Path

from huggingface_hub import get_token, run_uv_job

from lerobot_sieve import SieveError
from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.select import Flags
from lerobot_sieve.selection.reproduce import changed_select_flags
from lerobot_sieve.support.text import shell_command

PUSH = "--push_to_hub=true"


def job_flags(arguments: list[str]) -> list[str]:
    """The job cannot read this machine's files, so the settings of --config_path are spelt out as flags."""
    others = [argument for argument in arguments if argument not in (PUSH, "--push_to_hub")]
    flags = parse(Flags, "select", [PUSH, *others])
    if flags.root is not None:
        raise SieveError("A job cannot read --root from this machine. Push the dataset, and name it with --repo_id.")
    if flags.like is not None and Path(flags.like).exists():
        raise SieveError("A job cannot read the folder in --like from this machine. Push it, and give its Hub id.")
    changed = changed_select_flags(asdict(flags), Flags(repo_id=flags.repo_id))
    repo_ids = flags.repo_id if len(flags.repo_id) > 1 else flags.repo_id[0]
    command = shell_command("", {"push_to_hub": True, "repo_id": repo_ids, **changed})
    return shlex.split(command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--package", required=True, help="Where the job installs lerobot-sieve from: a git or wheel URL."
    )
    parser.add_argument("--flavor", default="l4x1", help="The job's hardware.")
    parser.add_argument("--timeout", default="4h", help="The job is stopped after this long.")
    job_settings, select_arguments = parser.parse_known_args()
    try:
        select_flags = job_flags(select_arguments)
    except SieveError as error:
        sys.exit(str(error))
    job = run_uv_job(
        "lerobot-sieve",
        script_args=["select", *select_flags],
        dependencies=[f"lerobot-sieve @ {job_settings.package}"],
        python="3.12",
        flavor=job_settings.flavor,
        timeout=job_settings.timeout,
        secrets={"HF_TOKEN": get_token()},
    )
    print(job.url)


if __name__ == "__main__":
    main()
