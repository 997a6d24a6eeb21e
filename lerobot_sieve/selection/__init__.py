"""`select`: keep the demonstrations that teach most. Start reading at select.py."""
