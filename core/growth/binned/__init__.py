"""Growth on histograms of coded values: for forests and boosting."""
