"""A Gaussian process that learns its own covariance, at a cost near linear in rows."""
