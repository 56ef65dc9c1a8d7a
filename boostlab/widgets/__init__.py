"""The panel: its state and worker, its controls, its canvas and their arrangement."""
