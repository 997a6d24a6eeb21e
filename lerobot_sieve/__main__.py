import sys

from lerobot_sieve.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
