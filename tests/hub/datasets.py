"""Datasets to push, and views of what arrived."""

import yaml

import lerobot_sieve
from tests.support import painted


def subset(source, folder, keep=0.5, format="v3.0"):
    return lerobot_sieve.select(source, keep, method="shortest").write(folder, format)


def published(folder):
    return {name: content for name, content in painted.snapshot(folder).items() if name != "report.html"}


def dataset_files(files):
    return {
        name: content for name, content in files.items() if name not in (".gitattributes", "README.md", "sieve.svg")
    }


def card_header(files):
    return yaml.safe_load(files["README.md"].decode().split("---")[1])
