"""Select on a Hugging Face Jobs GPU, and push the subset. Flags that are not listed here go to `lerobot-sieve select`.

python hub_scripts/curate_on_jobs.py --package=git+URL --repo_id=me/towels --new_repo_id=me/towels-50
"""

import argparse

from huggingface_hub import get_token, run_uv_job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--package", required=True, help="Where the job installs lerobot-sieve from: a git or wheel URL."
    )
    parser.add_argument("--flavor", default="l4x1")
    parser.add_argument("--timeout", default="4h")
    own, select_flags = parser.parse_known_args()
    job = run_uv_job(
        "lerobot-sieve",
        script_args=["select", "--push_to_hub=true", *select_flags],
        dependencies=[f"lerobot-sieve @ {own.package}"],
        python="3.12",
        flavor=own.flavor,
        timeout=own.timeout,
        secrets={"HF_TOKEN": get_token()},
    )
    print(job.url)


if __name__ == "__main__":
    main()
