"""The level-set F-measure classifier (Di Martino et al. 2013). Arrays only."""
