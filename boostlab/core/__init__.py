"""Base boosting itself: losses, the line search, bases, the stage loop and the estimators."""
