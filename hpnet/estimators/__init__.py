"""The scikit-learn bridge, the baselines and the averager."""
