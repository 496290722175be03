"""Training of the feature network. Only `model` and `fit` need PyTorch."""
