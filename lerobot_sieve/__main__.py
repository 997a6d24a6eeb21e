import sys

from lerobot_sieve.commands.main import main

if __name__ == "__main__":
    sys.exit(main())
