"""BoostedRegressorCV: its candidates, their selection and their blend."""
