"""Put the episodes in order, best first."""
