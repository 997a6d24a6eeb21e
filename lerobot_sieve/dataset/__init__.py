"""LeRobot and Hugging Face datasets: what one is, and how it is read, written and verified."""
