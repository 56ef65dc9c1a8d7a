"""From a run to a scene: the views, and the exports made from them."""
