"""`index` and `mine`: find the human clips that move like a robot. Start reading at mine.py."""
