"""What a stage fits: the histogram tree, a kernel learner, and the catalogue of names."""
