"""The things that a user can do. Each wires the stages together and holds no method of its own."""
