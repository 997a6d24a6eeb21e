"""Find the faults that need no peers, however many episodes share them, and the copies. Start reading at screen.py."""
