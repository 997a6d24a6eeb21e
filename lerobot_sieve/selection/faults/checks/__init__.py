"""One file for each kind of fault. A new check also goes into CHECKS, in faults/reliability.py."""
