"""The detector and the recognizer in PyTorch, their losses, and one training loop."""
