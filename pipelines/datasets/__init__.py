"""Dataset versions: what they hold, and their registry in git and DVC."""
