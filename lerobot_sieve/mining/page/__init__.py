"""The data behind the mining page. report/assets/mining/ draws it."""
