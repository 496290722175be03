"""The ROC front of SVMs, found by NSGA-II (Chatelain et al. 2010). Arrays only."""
